"""Revising a bit model, so that its bits keep their order, their names and their meaning."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from tastebits.arrays import Floats
from tastebits.base.update import IncrementalUpdate
from tastebits.dataset.training_set import TrainingSet
from tastebits.latent.factors import FactorPredictor
from tastebits.latent.kalman import update_factors
from tastebits.latent.placing import with_unrated_placed
from tastebits.latent.teacher import Teacher
from tastebits.linalg.rows import newcomer_shares, shares_of
from tastebits.models.bits.distiller import Distiller
from tastebits.models.bits.predictor import BitPredictor


def update_bits(update: IncrementalUpdate) -> BitPredictor:
    """Revise the teacher, then the bits of the users who have news, then the items' weights.

    The teacher's users are not stored, and folding them in again gives slightly other rows than the
    fit had. So each step is solved both without and with the news, and only the difference counts.
    """
    old, data = update.learned, update.data
    assert isinstance(old, BitPredictor)
    if update.is_idle:
        weights, bases = _placed(old.item_factors, old.item_bias, update)
        return replace(
            old,
            item_factors=weights,
            item_bias=bases,
            teacher=with_unmet_items(old.teacher, update),
        )
    before = teacher_with_users(old.teacher, update)
    after = update_factors(before, update)
    users = _updated_users(old, before, after, update)
    moved_users = old.with_user_rows(users, data.by_user.counts)
    moved_users = moved_users.with_edits_of(old, np.arange(data.user_count))
    if not update.moves_items and update.erased is None:
        return moved_users
    new = replace(moved_users, teacher=teacher_of(after), item_shares=shares_of(data.item_counts))
    if update.moves_items or update.new_items.any():
        earlier = _items(replace(data, history=update.before), before, old.user_rows())
        items = np.column_stack([old.item_factors, old.item_bias])
        solved = _items(data, after, users)
        moved = solved + (items - earlier) if update.moves_items else items
        items = np.where(update.new_items[:, None], solved, moved)
        new = replace(new, item_factors=items[:, :-1].copy(), item_bias=items[:, -1].copy())
    on_shares = users[data.by_user.counts > 0, :-1].mean(0, np.float64).astype(np.float32)
    obscure = newcomer_shares(data.item_counts) @ new.item_factors
    return replace(new, on_shares=on_shares, obscure_factors=obscure)


def with_unmet_items(teacher: Teacher, update: IncrementalUpdate) -> Teacher:
    """Return the teacher with each unrated item where its attributes suggest."""
    factors, biases = _placed(teacher.item_factors, teacher.item_bias, update)
    return Teacher(biases, factors, teacher.priors.with_new_items(update.new_items))


def _placed(factors: Floats, biases: Floats, update: IncrementalUpdate) -> tuple[Floats, Floats]:
    return with_unrated_placed(factors, biases, update.data.item_counts, update.data.item_table)


def teacher_with_users(teacher: Teacher, update: IncrementalUpdate) -> FactorPredictor:
    """Return the teacher as a factor model, with its users as they were before the news."""
    rows = teacher.user_rows(update.before, update.data.threads)
    rows[update.before.rows.counts == 0] = 0
    return FactorPredictor(
        rows[:, -1], teacher.item_bias, teacher.item_factors, rows[:, :-1], priors=teacher.priors
    )


def teacher_of(taught: FactorPredictor) -> Teacher:
    teacher = taught.get_teacher()
    assert teacher is not None
    return teacher


def _updated_users(
    old: BitPredictor, before: FactorPredictor, after: FactorPredictor, update: IncrementalUpdate
) -> Floats:
    """Return all users' bits and offsets. Bits change only if the news changes the best ones."""
    changed, users, threads = update.changed_users, old.user_rows(), update.data.threads
    stored, history = users[changed], update.data.history
    # New items have no weights yet, so they have no say here.
    history = history.where(np.flatnonzero(~update.new_items[history.items])).of_users(changed)
    earlier = old.distil(
        before.user_rows()[changed], update.before.of_users(changed), stored, threads
    )
    now = old.distil(after.user_rows()[changed], history, earlier, threads)
    stay = (now[:, :-1] == earlier[:, :-1]).all(1) & (update.before.rows.counts[changed] > 0)
    now[stay] += stored[stay] - earlier[stay]
    users[changed] = now
    return users


def _items(data: TrainingSet, taught: FactorPredictor, users: Floats) -> Floats:
    return Distiller(data, teacher_of(taught), taught.user_rows(), users, rounds=0).items
