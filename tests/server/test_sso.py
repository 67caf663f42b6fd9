import ssl
import subprocess
import sys
from urllib.parse import parse_qsl, urlsplit

import pytest
from authlib.oauth2.rfc7636 import create_s256_code_challenge
from playwright.sync_api import expect
from support.labelling import answer, judged, label, sample_rows
from support.provider import Provider
from support.servers import Response, word_judge
from support.team import PASSWORD, secret_in

from jurybox.calls.concurrency import wait_for
from jurybox.errors import JuryboxError
from jurybox.server.sso.claims import read_claims
from jurybox.server.sso.provider import Provider as ProviderClient
from jurybox.server.sso.settings import SsoSettings

pytestmark = pytest.mark.filterwarnings(
    "ignore::DeprecationWarning:authlib", "ignore::authlib.deprecate.AuthlibDeprecationWarning"
)  # From the provider.


@pytest.fixture
def provider(monkeypatch):
    started = Provider(monkeypatch)
    yield started
    started.close()


def start(person, path="/sso/start", **fields):
    return person.send(path, **fields)["go"]


def come_back(person, path, status=303):
    """The next page's path, or the text of the refusal."""
    reply = person.request("GET", path, headers={"Accept": "text/html"}, status=status)
    return reply.headers.get("Location") or reply.text


def test_signing_in_with_a_browser(project, provider, team, page, monkeypatch):
    monkeypatch.setenv("JURYBOX_SSO_DOMAINS", "Example.org")
    monkeypatch.setenv("JURYBOX_SSO_NAME", "Staff login")
    server = team(port=provider.jurybox_port)
    server.admin.start_project("Test")
    provider.add("bo", "Bo@example.org", email_verified=True, name="ADA")
    provider.add("outsider", "cy@notexample.org")
    provider.add("unverified", "di@example.org", email_verified=False)
    provider.add("second-bo", "bo@example.org")
    network = page.context.new_cdp_session(page)  # `page.route` would turn the cache off.
    network.send("Network.enable")
    network.send("Network.setBlockedURLs", {"urls": ["https://*"]})  # The provider's page names a CDN's style sheet.
    alert, who = page.locator(".alert"), page.locator(".who summary")

    def go_to_provider(path):
        page.context.clear_cookies()
        page.goto(provider.jurybox + path)
        page.click("text=Continue with Staff login")
        page.wait_for_url(f"{provider.url}/**")

    def authorize(subject):
        page.fill("input[placeholder=sub]", subject)
        page.click("button:text-is('Authorize')")

    def approved(subject):
        """The address that the provider sends this browser back to. Skipping its page saves time."""
        page.context.clear_cookies()
        url = page.request.post(f"{provider.jurybox}/sso/start").json()["go"]
        return provider.jurybox + provider.approve(url, subject)

    go_to_provider("/account")
    page.click("text=Deny")
    expect(alert).to_contain_text("cancelled or refused at the provider")
    for subject, why in {"outsider": "is not at a domain that may join", "unverified": "does not vouch"}.items():
        page.goto(approved(subject))
        expect(alert).to_contain_text(why)

    go_to_provider("/account")
    authorize("bo")
    page.click("button:text-is('Join')")
    expect(alert).to_contain_text("The name ADA is taken")
    page.fill("[name=name]", "Bo")
    page.click("button:text-is('Join')")
    expect(page.locator("main")).to_contain_text("You can sign in with Staff login as bo@example.org")
    expect(page.locator("[type=password]")).to_have_count(0)
    assert "Guests cannot" in page.request.post(f"{provider.jurybox}/projects", form={"name": "Mine"}).text()

    go_to_provider(server.admin.link("viewer"))
    authorize("outsider")
    page.fill("[name=name]", "Cy")
    page.click("button:text-is('Join')")
    page.wait_for_url("**/p/test**")
    assert "Joined as viewer, by a link from Ada." in server.admin.get("/record").text

    page.context.clear_cookies()
    page.request.post(f"{provider.jurybox}/sign-in", form={"name": "Ada", "password": PASSWORD})
    page.goto(f"{provider.jurybox}/account")
    page.get_by_label("Your Jurybox password").fill(PASSWORD)
    page.click("text=Link my account")
    authorize("ada")
    expect(page.locator("main")).to_contain_text("You can sign in with Staff login.")
    page.goto(back := approved("ada"))
    expect(who).to_have_text("Ada")
    page.goto(back)
    expect(alert).to_contain_text("has expired, has been used")

    server.admin.send("/people/change", id=server.admin.id_of("Bo"), then="remove")
    for subject, why in {"bo": "You have been removed", "second-bo": "by another account at the provider"}.items():
        page.goto(approved(subject))
        expect(alert).to_contain_text(why)

    back = approved("ada")
    provider.close()
    page.goto(back)
    expect(alert).to_contain_text("The sign-in provider cannot be reached")
    server.signed_in("Ada")

    tokens = [each[kind] for each in provider.exchanges for kind in ("code", "access_token", "id_token")]
    kept = server.log_text.encode() + project.stored_bytes()
    assert len(tokens) == 24
    assert [each for each in (provider.secret, *tokens) if each.encode() in kept] == []


def test_the_exchange_cannot_be_steered_or_replayed(provider, team, monkeypatch):
    monkeypatch.setenv("JURYBOX_SSO_DOMAINS", "example.org")
    monkeypatch.setenv("JURYBOX_SSO_STANDING", "member")
    server = team(port=provider.jurybox_port)
    provider.add("bo", "bo@example.org", xms_edov=True)
    bo, other = server.stranger(), server.stranger()

    url = bo.request("POST", "/sso/start", headers={"Host": "elsewhere.example"}).json["go"]
    asked, back = dict(parse_qsl(urlsplit(url).query)), provider.approve(url, "bo")
    assert asked["redirect_uri"] == f"{provider.jurybox}/sso/callback"
    assert "another browser" in come_back(other, back, 400)
    assert "another browser" in come_back(bo, back.replace("state=", "state=x"), 400)
    other.headers = dict(bo.headers)
    assert come_back(bo, back) == "/sso/join"
    assert create_s256_code_challenge(provider.exchanges[0]["code_verifier"]) == asked["code_challenge"]
    assert "has been used" in come_back(other, back, 400)
    assert "is not valid" in come_back(other, provider.approve(start(other).replace("nonce=", "nonce=x"), "bo"), 400)
    assert "Ring us" not in come_back(other, "/sso/callback?error=Ring+us&error_description=Ring+us", 400)
    assert "has expired" in other.send("/sso/join", 400, name="Bo")["error"]
    other.headers = dict(bo.headers)
    bo.send("/sso/join", name="Bo")
    assert "joined already" in other.send("/sso/join", 400, name="Bo again")["error"]
    assert come_back(bo, provider.approve(start(bo, next="//elsewhere.example"), "bo")) == "/"
    server.signed_in("Bo", "", status=400)

    bo.start_project("Mine")
    bo.call("POST", "/cases", [{"input": "When?", "reference": "At nine."}], 201)
    target, rubric = {"url": provider.url + "/?q={{input}}"}, {"name": "same", "match": "exact"}
    bo.put_spec(name="Mine", target=target, rubrics=[rubric])
    bo.run()
    assert [each["cause"] for each in bo.call("GET", "/runs/latest/results")["failures"]] == ["blocked"]


def test_invitations_links_and_names(project, serve, provider, team, postgres):
    judged(project, serve(word_judge), [answer(n, rude=n % 2) for n in range(2)])
    server = team(port=provider.jurybox_port)
    admin, bo = server.admin, server.admin.invite("reviewer", "Bo")
    label(project, sample_rows(project, "2"), "--reviewer", "Priya")
    provider.add("new", "bo@example.org", email_verified=True, name="Priya")

    def arrive(subject, status=303, **fields):
        person = server.stranger()
        return person, come_back(person, provider.approve(start(person, **fields), subject), status)

    def link(person, subject, status=303, password=PASSWORD):
        return come_back(person, provider.approve(start(person, "/account/sso", current=password), subject), status)

    assert "for an invitation link" in arrive("new", 403)[1]
    invitation = admin.link("reviewer")
    (new, _), (late, _) = arrive("new", next=invitation), arrive("late", next=invitation)
    assert "has labels by Priya" in new.send("/sso/join", 400, name="Priya")["error"]
    assert new.send("/sso/join", name="Priya N")["go"] == "/p/test"
    late.send("/sso/join", 403, name="Late")
    priya, _ = arrive("priya", next=admin.link("reviewer", name="Priya"))
    priya.send("/sso/join")
    assert ">Priya</b>" in admin.get("/people").text

    bo.send("/account/sso", 400, current="not the password")
    assert "linked to another account" in link(bo, "new", 400)
    assert link(bo, "bo") == "/account"
    assert ">Bo</b>" in arrive("bo")[0].request("GET", "/account").text
    unfinished = provider.approve(start(bo, "/account/sso", current=PASSWORD), "thief")
    reset = secret_in(admin.send("/people/change", id=admin.id_of("Bo"), then="reset"))
    assert "signed out before the link was made" in come_back(bo, unfinished, 403)
    assert "no longer linked" in arrive("bo", 403)[1]
    bo.send(urlsplit(reset).path, password=PASSWORD)
    link(bo, "bo")
    assert arrive("bo", next="/p/test")[1] == "/p/test"
    admin.send("/people/change", id=admin.id_of("Bo"), then="remove")
    assert "have been removed" in arrive("bo", 403, next=admin.link("viewer"))[1]


def test_a_wrong_secret_and_a_provider_that_is_down(provider, team, monkeypatch):
    monkeypatch.setenv("JURYBOX_SSO_CLIENT_SECRET", "not the secret")
    provider.is_failing = True
    person = team(port=provider.jurybox_port).stranger()
    assert "cannot be reached" in person.send("/sso/start", 400)["error"]
    provider.is_failing = False
    assert "client id and secret" in come_back(person, provider.approve(start(person), "bo"), 400)
    assert "its secret" in come_back(person, "/sso/callback?error=unauthorized_client", 400)


def test_an_unknown_certificate_and_a_wrong_issuer_are_told_from_an_outage(serve, tmp_path, monkeypatch):
    make = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=own -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(f"{make} -keyout key -out certificate".split(), cwd=tmp_path, check=True, capture_output=True)
    server, context = serve(lambda request: Response("No such realm", 404)), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "certificate", tmp_path / "key")
    server.socket = context.wrap_socket(server.socket, server_side=True)
    settings = SsoSettings(server.url.replace("http", "https"), "id", "secret", frozenset(), "guest", "")
    for said in ("does not trust the provider's certificate", "no sign-in provider at the address"):
        with pytest.raises(JuryboxError, match=said):
            wait_for(ProviderClient(settings, "").begin(None))
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "certificate"))


def test_the_settings_are_checked_at_start_up(project, monkeypatch):
    good = {"SSO_ISSUER": "https://localhost", "SSO_CLIENT_ID": "id", "SSO_CLIENT_SECRET": "hidden", "SSO_NAME": ""}
    good |= {"URL": "https://jurybox.example", "SECRET_KEY": "s" * 32}

    def error(**changed):
        with monkeypatch.context() as patch:
            for name, value in (good | changed).items():
                patch.setenv(f"JURYBOX_{name}", value)
            return project.error("serve", "--port", "0")

    assert "jurybox admin NAME" in error()
    monkeypatch.setenv("JURYBOX_SECRET_KEY", good["SECRET_KEY"])
    project("admin", "Ada", typed=PASSWORD)
    assert "also needs JURYBOX_SSO_CLIENT_ID" in error(SSO_CLIENT_ID="")
    assert "JURYBOX_SSO_DOMAINS" in error(SSO_DOMAIN="example.org")
    assert "lists `*`" in error(SSO_DOMAINS="example.org, *")
    assert "guest or member" in error(SSO_STANDING="admin")
    assert "must start with https" in error(SSO_ISSUER="http://192.0.2.1")
    assert "no /.well-known/" in error(SSO_ISSUER="https://localhost/.well-known/openid-configuration")
    assert "needs JURYBOX_URL" in error(URL="")
    monkeypatch.delitem(sys.modules, "jurybox.server.sso.provider", raising=False)
    monkeypatch.setitem(sys.modules, "authlib.integrations.starlette_client", None)
    assert "jurybox[sso]" in error()


@pytest.mark.parametrize(
    ("claims", "believed"),
    [
        ({}, False),
        ({"email_verified": "false"}, False),
        ({"xms_edov": "0"}, False),
        ({"xms_edov": "1"}, True),
        ({"email_verified": False, "xms_edov": True}, False),
        ({"email_verified": True, "iss": "https://accounts.google.com"}, False),
        ({"email_verified": True, "iss": "https://accounts.google.com", "hd": "example.org"}, True),
    ],
)
def test_which_addresses_are_believed(claims, believed):
    visitor = read_claims({"iss": "https://login.example", "sub": "1", "email": "bo@example.org", **claims})
    assert visitor.address == ("bo@example.org" if believed else None)
