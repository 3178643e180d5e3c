"""Every request here goes to a server of the test's own, on loopback."""

import gzip
import ssl
import time

import pytest
import trustme

from gateway.describe.addresses import addresses_of
from gateway.describe.fetching import Bounds, Site, Visit
from gateway.describe.page_text import UnusableError
from tests.support.websites import Answer, Website

HTML = ("text/html",)


def loopback(_host):
    return ["127.0.0.1"]


def visit(url, seconds=60, resolve=loopback, **bounds):
    return Visit(Site(f"{url}/api", "the tests", Bounds(**bounds), resolve), seconds)


def redirect(to):
    return Answer(status=302, headers={"Location": to})


@pytest.mark.parametrize(
    "address",
    [
        *("127.0.0.1", "10.1.2.3", "172.16.0.9", "192.168.1.1", "169.254.7.7", "100.64.0.1", "0.0.0.0", "224.0.0.9"),
        *("::1", "::", "fe80::1", "fc00::1", "fec0::1", "::ffff:10.1.2.3", "64:ff9b::10.1.2.3", "2002:a01:203::"),
    ],
)
def test_a_name_with_any_private_address_is_refused(address):
    """This only classifies what the resolver says. It opens no socket."""
    with pytest.raises(UnusableError, match="private"):
        addresses_of("pages.test", lambda _: ["93.184.215.14", address])


def test_a_name_with_public_addresses_is_accepted():
    public = ["93.184.215.14", "2606:2800:21f:cb07::1", "64:ff9b::93.184.215.14"]
    assert addresses_of("pages.test", lambda _: public) == public


def test_nothing_is_sent_to_a_private_page_even_through_a_redirect(site):
    with Website() as inner:
        hidden = f"http://intranet.test:{inner.port}/"
        site.routes["/out"] = redirect(hidden)
        for url in (hidden, f"{site.url}/out"):
            with pytest.raises(UnusableError, match="private"):
                visit(site.url).get(url, HTML)
        assert inner.asked == []


def test_the_address_that_was_checked_is_the_one_connected_to(site):
    site.routes["/a"] = Answer("hello")
    named = f"http://pages.test:{site.port}"
    assert visit(named).get(f"{named}/a", HTML) == b"hello"
    assert site.asked[-1].headers["Host"] == f"pages.test:{site.port}"
    assert site.asked[-1].headers["User-Agent"].endswith("(the tests)")


def test_a_certificate_must_be_for_the_name_in_the_url(tmp_path, monkeypatch):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("pages.test").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    with Website(context) as secure:
        secure.routes["/a"] = Answer("hello")
        right, wrong = (f"https://{name}.test:{secure.port}" for name in ("pages", "other"))
        assert visit(right).get(f"{right}/a", HTML) == b"hello"
        with pytest.raises(UnusableError, match=r"Certificate|SSL"):
            visit(wrong).get(f"{wrong}/a", HTML)


@pytest.mark.parametrize(
    "url", ["file:///page.html", "ftp://pages.test/", "http://a:b@pages.test/", "http://[", "", "/a"]
)
def test_only_plain_web_urls_are_fetched(site, url):
    with pytest.raises(UnusableError, match="not a plain"):
        visit(site.url).get(url, HTML)


def test_robots_txt_is_read_once_and_obeyed_at_every_hop(site):
    site.routes = {
        "/robots.txt": Answer("User-agent: *\nDisallow: /\n\nUser-agent: skycaption\nDisallow: /secret*.html$\n"),
        "/open": Answer("hello"),
        "/moved": redirect("/secret-1.html"),
    }
    visiting = visit(site.url)
    assert visiting.get(f"{site.url}/open", HTML) == b"hello"
    with pytest.raises(UnusableError, match=r"robots\.txt forbids"):
        visiting.get(f"{site.url}/moved", HTML)
    assert site.paths() == ["/robots.txt", "/open", "/moved"]


def test_a_failing_robots_txt_forbids_everything(site):
    site.routes = {"/robots.txt": Answer(status=500), "/a": Answer("hello")}
    with pytest.raises(UnusableError, match=r"robots\.txt answered HTTP 500"):
        visit(site.url).get(f"{site.url}/a", HTML)
    assert site.paths() == ["/robots.txt"]


def test_redirects_are_followed_only_so_far(site):
    site.routes["/loop"] = redirect("/loop")
    with pytest.raises(UnusableError, match="redirects too many"):
        visit(site.url, redirects=2).get(f"{site.url}/loop", HTML)
    assert site.paths().count("/loop") == 3


def test_the_size_limit_counts_decompressed_bytes(site):
    for path, size in (("/fits", 2**20), ("/bomb", 2**25)):
        site.routes[path] = Answer(gzip.compress(bytes(size)), headers={"Content-Encoding": "gzip"})
    assert len(visit(site.url, most_bytes=2**20).get(f"{site.url}/fits", HTML)) == 2**20
    with pytest.raises(UnusableError, match="larger than 1 MiB"):
        visit(site.url, most_bytes=2**20).get(f"{site.url}/bomb", HTML)


@pytest.mark.parametrize("start", [b"HTTP/1.0 200 OK\r\nX-Slow: ", b"HTTP/1.0 200 OK\r\n\r\n"], ids=["head", "body"])
def test_a_reply_that_trickles_for_ever_is_cut_off(site, start):
    def trickle(_, stream):
        stream.write(start)
        while True:
            stream.write(b"x")
            time.sleep(0.02)

    site.routes["/api"] = trickle
    with pytest.raises(UnusableError, match="took too long"):
        visit(site.url, seconds=0.3).call()


def test_a_search_that_is_out_of_time_sends_nothing(site):
    with pytest.raises(UnusableError, match="out of time"):
        visit(site.url, seconds=0).get(f"{site.url}/a", HTML)
    assert site.asked == []


def test_a_site_that_says_429_is_left_alone(site):
    site.routes = {"/a": Answer(status=429), "/b": Answer("hello")}
    visiting = visit(site.url)
    for path, reason in (("/a", "HTTP 429"), ("/b", "fewer requests")):
        with pytest.raises(UnusableError, match=reason):
            visiting.get(site.url + path, HTML)
    assert "/b" not in site.paths()


def test_a_dead_server_and_a_wrong_kind_of_file_are_reported(site, closed_port):
    with pytest.raises(UnusableError, match="connection failed"):
        visit(f"http://127.0.0.1:{closed_port}").call()
    site.routes["/a"] = Answer(b"%PDF", kind="application/pdf")
    with pytest.raises(UnusableError, match="another kind"):
        visit(site.url).get(f"{site.url}/a", HTML)
