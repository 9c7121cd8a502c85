"""The explorer with a user's token: their own profile, whose changes go to the store."""

from types import SimpleNamespace

import httpx
import pytest
from playwright.sync_api import expect

import tastebits as tb
from tastebits.web.server.access import Access
from tests.web import books
from tests.web.browsing import listed, press, settled, shows, states
from tests.web.serving import WRITE_TOKEN

USER = 7
ACCESS = Access.of("127.0.0.1", "read-only", write_token=WRITE_TOKEN)


@pytest.fixture
def signed_in(visit, serving):
    """Give a function that returns a user's page, and the site's own view of that user."""

    def signed_in(model, user=USER, **options):
        def call(method, path, body=None):
            headers = {"Authorization": f"Bearer {WRITE_TOKEN}"}
            response = httpx.request(
                method, address + path, json=body, headers=headers, trust_env=False
            )
            return response.raise_for_status().json()

        address = serving(model, ACCESS, **options).address
        return visit(f"{address}me#token={ACCESS.mint(user)}", may_fail=True), SimpleNamespace(
            call=call,
            rows=lambda: sorted(call("GET", f"users/{user}/ratings"), key=str),
            titles=lambda: [row["title"] for row in call("GET", f"recommend?user={user}")],
            profile=lambda: call("GET", f"profile?user={user}"),
        )

    return signed_in


def undo(page, words):
    if not page.locator("#record[open]").count():
        page.click("#record summary")
    press(page.locator("#steps li", has_text=words), "Undo")
    settled(page)


def test_a_user_corrects_their_own_profile(signed_in, book_model):
    page, site = signed_in(book_model)
    shows(page, book_model.recommend(USER))
    strongest = book_model.profile(USER)[0]
    assert strongest["evidence"] in page.inner_text("#profile") and "token" not in page.url
    press(page.locator("#profile li").first, "Not for me")
    shows(
        settled(page), book_model.with_interest(USER, strongest["interest"], "cool").recommend(USER)
    )
    page.reload()
    assert listed(settled(page)) == site.titles()
    assert [row["state"] for row in site.profile() if row["set_by_hand"]] == ["cool"]
    undo(page, "Not for me")
    shows(page, book_model.recommend(USER))
    assert not any(row["set_by_hand"] for row in site.profile())
    assert page.evaluate("localStorage.length") == 0


def test_undoing_puts_back_just_what_was_there(signed_in, book_model):
    page, site = signed_in(book_model)
    before = site.rows()
    page.click("#history summary")
    changed, removed = (
        page.locator("#rated li").nth(at).get_attribute("data-item") for at in (0, 1)
    )
    page.locator(f"#rated [data-item='{changed}'] .star[aria-pressed=false]").first.click()
    press(settled(page).locator(f"#rated [data-item='{removed}']"), "Remove")
    row = settled(page).locator("#list > li").first
    disliked = int(row.get_attribute("data-item"))
    row.locator(".row").click()
    press(row, "Not for me")
    assert listed(settled(page)) == site.titles()
    now = {row["item"]: row for row in site.rows()}
    assert int(removed) not in now and now[disliked]["weight"] < 0

    site.call("POST", "events", {"events": [{"user": USER, "item": disliked, "weight": 3}]})
    for words in ("Gave", "Not for me", "Removed"):
        undo(page, words)
    bought = [row for row in site.rows() if row["item"] == disliked]
    assert [row["weight"] for row in bought] == [3]
    assert [row for row in site.rows() if row not in bought] == before
    press(page.locator(f"#rated [data-item='{disliked}']"), "Erase for good")
    assert settled(page).get_by_role("button", name="Undo").count() == 0 and site.rows() == before


def test_undoing_writes_nothing_that_a_user_may_not(serving, book_model):
    address, body = serving(book_model, ACCESS).address, {"item": "1", "expected": []}

    def status(token, *wanted):
        headers = {"Authorization": f"Bearer {token}"}
        asked = {"json": body | {"wanted": wanted}, "headers": headers, "trust_env": False}
        return httpx.post(address + "explorer/undo", **asked).status_code

    assert status("read-only") == 403 and status(WRITE_TOKEN) == 400
    for row in ({"weight": 50}, {"rating": 9}, {"rating": 3, "weight": 1}):
        assert status(ACCESS.mint(USER), row) == 400
    assert status(ACCESS.mint(USER), {"weight": -1}) == 200


def post_undo(address, item):
    headers = {"Authorization": f"Bearer {ACCESS.mint(USER)}"}
    body = {"item": item, "expected": [], "wanted": []}
    return httpx.post(address + "explorer/undo", json=body, headers=headers, trust_env=False)


def test_undoing_takes_only_an_item_of_the_model(serving, book_model):
    served = serving(book_model, ACCESS)
    assert [post_undo(served.address, item).status_code for item in ("987654", "1\0")] == [400, 400]
    assert served.ask("ready")["position"] == 0


def test_undoing_keeps_an_event_of_any_weight(serving, click_model):
    bought = {"user": [USER], "item": [1], "event": ["buy"]}
    model = click_model.update(tb.read_ratings(bought, event_weights={"buy": 500}))
    address, headers = serving(model, ACCESS).address, {"Authorization": f"Bearer {WRITE_TOKEN}"}
    assert post_undo(address, "1").status_code == 200
    rows = httpx.get(f"{address}users/{USER}/ratings", headers=headers, trust_env=False).json()
    assert 500 in [row["weight"] for row in rows]


def test_a_write_whose_answer_is_lost_counts_once(signed_in, click_model):
    page, site = signed_in(click_model, "someone new")
    assert page.inner_text("#profile-note").startswith("No profile yet")
    page.route("**/events", lambda route: (route.fetch(), route.fulfill(status=502)), times=1)
    press(page.locator("#questions"), "I like it")
    expect(page.locator("#problem")).to_contain_text("error 502")
    page.reload()
    assert listed(settled(page)) == site.titles() and len(site.rows()) == 1


def test_a_users_switch_is_stored(signed_in, bit_model):
    page, site = signed_in(bit_model)
    before = states(page)
    page.get_by_role("switch").nth(1).click()
    shows(settled(page), bit_model.with_bit(USER, 1, not before[1]).recommend(USER))
    assert [row["bit"] for row in site.profile() if row["set_by_hand"]] == [1]
    press(page.locator("#switches"), "Release")
    assert states(settled(page)) == before


def test_a_read_only_server_and_a_bad_link_say_so(signed_in, book_model):
    page, _ = signed_in(book_model, read_only=True)
    press(page.locator("#profile"), "Not for me")
    assert "takes no changes" in page.inner_text("#problem")
    shows(page, book_model.recommend(USER))
    page.goto(page.url + "#token=expired")
    expect(page.locator("#problem")).to_contain_text("This link has expired")
    assert not any(shelf in page.content() for shelf in books.SHELVES)
    page.evaluate("sessionStorage.clear()")
    page.reload()
    expect(page.locator("#problem")).to_contain_text("Open this page by your own link")
