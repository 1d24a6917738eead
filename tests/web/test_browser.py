"""The pages in a real Chromium."""

import re
import time
from urllib.parse import quote

from playwright.sync_api import expect

WORDS = "compile", "link", "test", "pack", "sign", "upload", "clean", "check", "strip"
MARKUP = "</code></script><script>alert(1)</script><img src=x onerror=alert(2)>\"' {{7*7}} <!--content-->"


def varied(count):
    """Lines that do not fold."""
    return "".join(f"{WORDS[n % len(WORDS)]} step {n}\n" for n in range(1, count + 1))


def test_signing_in_leads_to_the_line_that_was_asked_for(new_page, site, push):
    page, name = new_page(), push(varied(900))
    page.goto(f"/log/{name}#L700")
    for token in ("wrong", site.token_for("read")):
        expect(page.locator(".line")).to_have_count(0)
        page.get_by_label("Token").fill(token)
        page.get_by_role("button", name="Sign in").click()
    expect(page.locator("#L700.chosen")).to_be_in_viewport()
    [cookie] = page.context.cookies()
    assert (cookie["httpOnly"], cookie["sameSite"]) == (True, "Lax") and token not in cookie["value"]
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_label("Token")).to_be_visible()


def test_links_to_lines_of_a_long_log(page, push):
    page.goto(f"/log/{push(varied(60_000) + 'error: out of luck')}#L41002-L41004")
    chosen = page.locator(".chosen code")
    expect(chosen).to_have_text([re.compile(f"step {n}$") for n in (41002, 41003, 41004)])
    place = page.locator("#L41002").bounding_box()["y"]
    expect(page.locator("#L40990")).to_be_in_viewport()  # of the block before
    expect(page.locator(".why .fault")).to_contain_text("out of luck")
    assert abs(page.locator("#L41002").bounding_box()["y"] - place) < 2

    page.locator("#L41006 > a").click()
    page.locator("#L41007 > a").click(modifiers=["Shift"])
    assert page.url.endswith("#L41006-L41007")
    expect(chosen).to_have_count(2)
    for line in range(3001, 30_000, 4000):
        page.locator("#go input").fill(str(line))
        page.keyboard.press("Enter")
        expect(page.locator(f"#L{line}")).to_be_in_viewport()
    expect(page.locator("#L41002")).to_have_count(0)  # far blocks are let go
    page.keyboard.press("Tab")
    page.keyboard.press("Home")
    expect(page.locator("h1")).to_be_in_viewport()
    page.locator(".why .line").last.click()
    expect(page.locator("#L60001.chosen")).to_be_in_viewport()


def test_search_leads_to_a_folded_line(page, push, folder):
    push("start\n" + "".join(f"copying src/m{n}.py -> build/m{n}.py\n" for n in range(40)) + "\x1b[31mfailed\x1b[m\n")
    page.goto(f"/log/{folder}/build.log")
    expect(page.locator(".fold summary")).to_have_text("38 similar lines")
    expect(page.locator("#L20")).to_be_hidden()
    expect(page.locator("#L42 .fg1")).to_have_css("color", "rgb(191, 42, 36)")

    page.get_by_role("link", name="Search").click()
    page.get_by_label("Name").fill(folder)
    page.get_by_label("Pattern").fill("src/M18.py")
    page.keyboard.press("Enter")
    expect(page.locator("mark")).to_have_text("src/m18.py")
    expect(page.locator(".context > a")).to_have_text(["18", "19", "21", "22"])
    page.locator(".hit > a").click()
    expect(page.locator("#L20.chosen")).to_be_in_viewport()


def test_following_a_live_log(page, new_page, store, folder):
    with store.writer(name := f"{folder}/live.log") as writer:
        writer.write(varied(480))
        while not [log for log in store.ls(name=name) if log.records == 480]:
            time.sleep(0.05)
        page.goto(f"/log/{name}")
        (outside := new_page()).goto(store.create_link(name).url)
        expect(page.locator("#status .badge")).to_have_text("live")
        expect(page.locator("#L480")).to_be_in_viewport()
        writer.write(varied(100))
        for each in (page, outside):
            expect(each.locator("#L580")).to_be_in_viewport()
        page.get_by_role("button", name="Top").click()
        writer.write("error: the linker gave up\n")
        expect(page.locator("#count")).to_have_text("581 lines")
        expect(page.locator("#L1")).to_be_in_viewport()
    for each in (page, outside):
        expect(each.locator("#status .badge")).to_be_hidden()
        expect(each.locator(".why")).to_contain_text("the linker gave up")


def test_a_share_link_from_its_preview_to_its_end(page, new_page, store, push):
    name = push("cc -c /srv/nebula/engine/main.c\nerror: it broke\n")
    page.goto(f"/log/{name}")
    page.get_by_role("link", name="Share", exact=True).click()
    expect(page.locator(".line.gone")).to_contain_text("/srv/nebula/engine")
    expect(page.locator(".line.new .pseudonym")).to_contain_text("[dir-")
    page.get_by_role("button", name="Create link").click()
    made, brief = page.locator("#link").input_value(), store.create_link(name, expires="3s")

    outside, referrers = new_page(), []
    outside.on("request", lambda request: referrers.append(request.headers.get("referer")))
    for url in (brief.url, made):
        outside.goto(f"{url}#L2")
        expect(outside.locator(".chosen")).to_contain_text("it broke")
        assert "nebula" not in outside.content() and name not in outside.content()
    assert referrers and not any("/s/" in referrer for referrer in referrers if referrer)

    time.sleep(max(brief.expires.timestamp() - time.time(), 0))
    page.goto(f"/share/{name}")
    page.get_by_role("button", name="Revoke").click()  # the only one left
    page.wait_for_url("/links")
    for url in (brief.url, made):
        assert outside.goto(url).status == 404
        expect(outside.get_by_role("alert")).to_contain_text("expired")


def test_markup_in_a_log_its_name_and_its_labels_stays_text(new_page, site, store, push, folder):
    good = push("fine\n", "good.log")
    name = push(f"error: {MARKUP}\n\x1b[31m{MARKUP}\n", MARKUP, labels={"<i>key</i>": MARKUP})
    page = new_page(bypass_csp=True)  # escaping must be enough
    page.request.post("/signin", form={"token": site.token}, max_redirects=0)
    dialogs = []
    page.on("dialog", lambda dialog: (dialogs.append(dialog.message), dialog.dismiss()))
    template, quoted = next(iter(store.templates("error", name=f"{folder}/*"))).id, quote(name)
    for path in (
        f"/?name={folder}&label={quote('<i>key</i>=' + MARKUP)}",
        f"/log/{quoted}",
        f"/raw/{quoted}",
        f"/search?pattern={quote(MARKUP)}&fixed-strings&log={quoted}",
        f"/templates?log={quoted}",
        f"/template/{template}?log={quoted}&where=1={quote(MARKUP)}",
        f"/diff?good={good}&bad={quoted}",
        f"/share/{quoted}",
        store.create_link(name).url,
        "/links",
        f"/log/{quoted}.absent",
    ):
        page.goto(path)
        if path == f"/log/{quoted}":
            expect(page.locator(".why")).to_contain_text(MARKUP)
        expect(page.locator("body")).to_contain_text("<script>alert(")
        assert page.locator("img[src=x], script:not([src]), main i").count() == 0, path
    assert dialogs == []
