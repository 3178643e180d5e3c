"""How the page is started, and who can reach it."""

import socket
import ssl
import subprocess
import sys

import pytest
import trustme
from playwright.sync_api import expect

from gateway.web.server import listen
from skycaption import Client
from skycaption.errors import InvalidInputError
from skycaption.rpc.access import Access
from skycaption.rpc.tls import Tls
from skycaption.runtime.discovery import find_server
from skycaption_app.launcher.page import Page
from skycaption_app.launcher.roles import Role
from skycaption_app.launcher.serving import Listening
from skycaption_app.launcher.stack import Stack
from tests.support.browser import search
from tests.support.pictures import picture
from tests.support.processes import Background
from tests.support.site import fetch

ATTEMPTS = """async ([url, body]) => {
  const blind = {method: "POST", mode: "no-cors", body: new Uint8Array(body)};
  await fetch(`${url}api/v1/sources?id=planted`, blind).catch(() => {});
  return fetch(`${url}api/v1/status`).then((reply) => reply.text(), () => "refused");
}"""
WITH_USUAL_ADDRESS = """import sys, skycaption.runtime.discovery, skycaption_app.cli.main
skycaption.runtime.discovery.DEFAULT_ADDRESS = sys.argv.pop(1)
skycaption_app.cli.main.main()"""


def test_a_lone_gateway_with_a_set_token_prints_none_and_its_page_follows_what_is_up(archive, tiny, visits):
    with Stack(archive=archive, model=tiny) as inner:
        addresses = [f"--{role}={inner.start(role, None)}" for role in (Role.CAPTIONER, Role.ENCODER, Role.MATCHER)]
        inner.warm()
        listening = ("--listen", "127.0.0.1:0", "--http", "127.0.0.1:0", "--archive", archive)
        with Background("serve", "gateway", *listening, *addresses, SKYCAPTION_TOKEN="set-by-the-owner") as gateway:
            address = gateway.ready()
            page = visits.open(gateway.line_with("in your browser").split()[-1])
            page.get_by_label("Key").fill("set-by-the-owner")
            page.keyboard.press("Enter")
            expect(page.locator("#home")).to_contain_text("skycaption index YOUR_FOLDER")

            with Client(address) as client:
                client.add(picture(0))
            page.reload()
            assert len(search(page, "boats")) == 1
            expect(page.locator("#map-pane")).to_be_hidden()
            expect(page.get_by_label("From", exact=True)).to_be_hidden()

            inner.close()
            search(page, "trees")
            expect(page.get_by_role("alert")).to_contain_text("A part of the server is down")
            gateway.process.terminate()
            assert gateway.wait() == 0
            page.get_by_role("button", name="Try again").click()
            expect(page.get_by_role("alert")).to_contain_text("start it again")
    assert "set-by-the-owner" not in "".join(gateway.log)


def test_another_site_can_neither_read_nor_change_even_an_archive_with_no_keys(archive, tiny, site, visits):
    with Stack(archive=archive, model=tiny) as stack, Page("127.0.0.1:0", stack.side_door(), None) as ours:
        stack.start_all()
        stack.warm()
        with ours.serving(None):
            expect(visits.open(ours.url).locator("#home")).to_contain_text("This archive is empty")
            theirs = visits.open(f"http://{site.neighbour.host}/")
            assert theirs.evaluate(ATTEMPTS, [ours.url, list(picture(0))]) == "refused"
            assert fetch(ours.url, "GET", "/api/v1/status").json()["sources"] == 0
            assert fetch(ours.url, "POST", "/api/v1/sources?id=planted", picture(0)).json()["items"] == 1
            policy = fetch(ours.url, "GET", "/").headers["content-security-policy"].split("; ")
            assert {"default-src 'none'", "script-src 'self'", "frame-ancestors 'none'"} < set(policy)


def test_under_mutual_tls_the_page_needs_a_certificate_and_a_key(tmp_path, archive, tiny):
    authority, strangers = trustme.CA(), trustme.CA()
    authority.cert_pem.write_to_path(ca := tmp_path / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pair := tmp_path / "server.pem")
    tls = Tls(cert=pair, key=pair, client_ca=ca)

    def status(signer, key):
        context = ssl.create_default_context(cafile=ca)
        if signer:
            signer.issue_cert("client").configure_cert(context)
        return fetch(page.url, "GET", "/api/v1/status", None, {"authorization": f"Bearer {key}"}, context).status

    with Stack(archive=archive, model=tiny) as stack, Page("127.0.0.1:0", stack.side_door(), None) as page:
        stack.start_all("127.0.0.1:0", Access(("right",), tls=tls))
        stack.warm()
        with page.serving(tls):
            assert page.url.startswith("https://")
            assert (status(authority, "right"), status(authority, "wrong")) == (200, 401)
            for signer in (None, strangers):
                with pytest.raises((ssl.SSLError, ConnectionError)):
                    status(signer, "right")


def test_a_taken_port_is_passed_over_unless_it_was_asked_for():
    with listen(None) as first, listen(None) as second:
        (host, port), (other_host, other_port) = first.getsockname(), second.getsockname()
        assert (host, other_host) == ("127.0.0.1", "127.0.0.1")
        assert port != other_port
        for address in (f"{host}:{port}", "nonsense", "127.0.0.1:99999"):
            with pytest.raises(InvalidInputError, match="Give --http a free HOST:PORT"):
                listen(address)


def test_serve_passes_over_its_usual_port_if_that_is_taken_and_commands_still_find_it(archive, tiny):
    with socket.create_server(("127.0.0.1", 0)) as held:
        taken = f"127.0.0.1:{held.getsockname()[1]}"
        serve = ("serve", "--http", "off", "--archive", archive, "--model", tiny)
        with Background(*serve, program=(sys.executable, "-c", WITH_USUAL_ADDRESS, taken)) as server:
            assert server.line_with("takes a free port").startswith(f"{taken} is in use")
            assert taken != server.ready() == find_server(archive)
            with Client(find_server(archive)) as client:
                assert client.status().items == 0
        with Background(*serve, "--listen", taken) as server:
            assert server.line_with(f"Cannot listen on {taken}")
            assert server.wait() == 1


def test_only_all_four_services_have_a_page_unasked_and_no_inner_service_ever():
    served = [
        (role, http) for role in (None, *Role) for http in (None, "off", ":80") if Listening(role, http=http).has_page
    ]
    assert served == [(None, None), (None, ":80"), (Role.GATEWAY, ":80")]


def test_a_base_map_that_is_not_one_hosts_tiles_stops_the_server(monkeypatch):
    monkeypatch.setenv("SKYCAPTION_BASE_MAP", "https://a.example; script-src */{z}/{x}/{y}.png")
    with pytest.raises(InvalidInputError, match="SKYCAPTION_BASE_MAP is not valid"):
        Page("127.0.0.1:0", "", None)


def test_the_commands_and_embedded_mode_load_no_web_framework():
    script = (
        "import sys, skycaption_app.cli.main, skycaption_app.launcher.serving, gateway.api.entry\nprint(*sys.modules)"
    )
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "skycaption_app.launcher.stack" in loaded
    assert not {"fastapi", "starlette", "uvicorn"} & set(loaded)
