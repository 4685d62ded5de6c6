"""The box for assumed triples, on the query page and in the review."""

from playwright.sync_api import expect

NEW = ':new a :Person ; rdfs:label "<b>Newcomer</b>" ; :name "Newcomer" ;\n  :likes :band1, :band5 ; :knows :p1, :p5 .'
LIKES = "SELECT ?who ?band ?p { VALUES ?who { :new } ?who :likes ?band WITH PROB ?p } ORDER BY DESC(?p) LIMIT 5"
RESTS = "This answer rests on the assumed triples"


def box_on(page, name):
    main = page.get_by_role("main", name=name)
    main.get_by_text("Assume triples").click()
    return main.get_by_label("Assumed triples"), main.locator(".assume")


def test_a_query_under_an_assumption_says_so_and_explains_itself(unopened, server):
    console, page = unopened.open(server.url), unopened.page
    text, box = box_on(page, "Query")
    text.fill(f"{NEW}\n:new :likes :band9 :band13 .")
    console.run(LIKES)
    expect(box.get_by_role("alert")).to_contain_text("assume, line 3, column 20")
    expect(box.locator(".fault")).to_have_text(":band13")
    expect(page.locator("#highlighted .fault")).to_have_count(0)

    text.fill(NEW)
    console.run(LIKES)
    expect(console.answer).to_contain_text(RESTS)
    expect(box.get_by_role("alert")).to_have_count(0)
    expect(console.rows.get_by_text("fact or assumed")).to_have_count(2)
    expect(console.rows.first).to_contain_text("<b>Newcomer</b>")
    console.rows.nth(2).get_by_role("button").first.click()
    expect(console.why).to_contain_text("This rests on what is assumed.")

    page.reload()  # the link and the draft have it
    expect(text).to_have_value(NEW)
    console.run("SELECT * { :new ?property ?value }")
    expect(console.answer).to_contain_text("sees the store alone")
    expect(console.answer).not_to_contain_text(RESTS)
    box.get_by_role("button", name="Clear").click()
    console.run(LIKES)
    expect(console.answer).to_contain_text("0 rows")
    expect(console.answer).not_to_contain_text(RESTS)


def test_the_review_has_gaps_and_an_audit_of_them_that_cannot_be_judged(page, server):
    page.goto(f"{server.url}/#review")
    review, verdicts = page.locator("#round"), page.locator("#round .verdicts")
    expect(verdicts.first).to_be_visible()
    text, box = box_on(page, "Review")
    text.press_sequentially(":tf")  # no key of the round
    text.press("Control+Enter")
    expect(box.get_by_role("alert")).to_contain_text("assume, line ")
    text.fill(NEW)
    box.get_by_role("button", name="Find their gaps").click()
    expect(review.get_by_role("region", name="Likely statements")).to_contain_text("<b>Newcomer</b>")
    expect(verdicts).to_have_count(0)

    text.fill(
        f'{NEW} :new :likes :town1 . :again a :Person ; :name "Person 7" ; rdfs:label "Person 7" ; :livesIn :town3 .'
    )
    page.get_by_role("link", name="Doubtful facts", exact=True).click()
    expect(review.get_by_role("region", name="Doubtful triples")).to_contain_text("is of the class ‘:Town’")
    expect(review.get_by_role("region", name="Lacking values")).to_contain_text("has no :likes")
    expect(review.get_by_role("region", name="Perhaps stored already")).to_contain_text("only these 2 have it")
    expect(verdicts).to_have_count(0)
    expect(review).to_contain_text("so only declared constraints check these")
    text.fill(":new a :Person ; :likes :band1, :band5 ; :knows :p1, :p5 .")
    box.get_by_role("button", name="Check them").click()
    expect(review).to_contain_text("Clean: nothing in the 5 assumed triples is in doubt.")
    assert not server.client.get("/decisions").json()["decisions"]
