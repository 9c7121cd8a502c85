"""The rules for other addresses are tested without listening on one."""

import pytest
from fastapi.testclient import TestClient

import tastebits as tb
from tastebits.web.server import run
from tastebits.web.server.access import Access
from tastebits.web.server.app import create_app
from tastebits.web.server.guard import MOST_BODY_BYTES


@pytest.fixture
def client_of(model_file):
    return lambda *rules: TestClient(create_app(model_file, Access.of(*rules)), "http://localhost")


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "192.0.2.1", "localhost.example"])
def test_another_address_needs_a_token(host, model_file, monkeypatch):
    monkeypatch.setattr(run, "listen", lambda *where: pytest.fail("it tried to listen"))
    with pytest.raises(tb.InputError, match="needs a token"):
        run.serve(model_file, host)
    with pytest.raises(tb.InputError, match="a token takes"):
        run.serve(model_file, host, token="")


def test_a_public_name_for_a_proxy_needs_a_token():
    with pytest.raises(tb.InputError, match="example' needs a token"):
        Access.of("127.0.0.1", None, ["films.example"])


def test_the_host_header_is_checked(client_of):
    client = client_of("127.0.0.1", None)
    for host in ("localhost", "LOCALHOST:8000", "127.0.0.1:1", "[::1]:8000"):
        assert client.get("/health", headers={"Host": host}).status_code == 200
    for host in ("films.example", "localhost.example", "127.0.0.1.example", "localhost@a", ""):
        response = client.get("/recommend?user=3", headers={"Host": host})
        assert response.status_code == 400 and "Host" in response.json()["detail"]


def test_a_token_guards_all_but_the_health_check(client_of):
    client = client_of("0.0.0.0", "secret", ["films.example"])
    assert client.get("/health").status_code == 200
    for path in ("/", "/docs", "/openapi.json", "/model", "/profile?user=3"):
        assert client.get(path, auth=("anyone", "secret")).status_code == 200
        for header in (b"", b"Bearer", b"Bearer secre", b"secret", b"Basic a", b"Bearer \xff"):
            assert client.get(path, headers={"Authorization": header}).status_code == 401
    for host, status in (("films.example", 200), ("other.example", 400)):
        headers = {"Authorization": "Bearer secret", "Host": host}
        assert client.get("/model", headers=headers).status_code == status


def test_sizes_are_limited(client_of):
    client, body = client_of("127.0.0.1", None), b" " * (MOST_BODY_BYTES + 1)
    for content in (body, iter([body])):  # the second has no stated length
        response = client.post("/new-user", content=content)
        assert response.status_code == 413 and "1,000,000 bytes" in response.json()["detail"]
    assert client.get("/recommend?user=" + "9" * 9000).status_code == 414


def test_a_port_in_use_is_named():
    with run.listen("127.0.0.1", 0) as taken, pytest.raises(tb.InputError, match="cannot listen"):
        run.listen(*taken.getsockname())
