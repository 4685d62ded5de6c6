"""Answering for a whole group on the review page."""

from playwright.sync_api import expect

from support.clubs import PLAYERS
from support.endpoint import endpoint


def test_an_answer_moves_the_group_and_is_taken_back(unopened, tmp_path):
    (tmp_path / "clubs.ttl").write_text(PLAYERS + ':plays rdfs:label "<b>sport</b>" .')
    page = unopened.page
    questions, first = page.get_by_role("region", name="Questions"), page.locator(".finding[aria-current]")
    with endpoint(tmp_path, "clubs.ttl", "--workers", 1) as server:
        server.learn("people", key=":Person", predict=[":plays"], method="svd", rank=4, missing=0.02)
        unopened.keep_token()
        page.goto(f"{server.url}/#review")
        expect(questions).to_contain_text("24 entities of the class ‘:Person’ have no ‘<b>sport</b>’, where 60% do.")
        expect(questions.get_by_role("listitem")).to_have_count(3)
        expect(first).to_contain_text("if it has any ‘<b>sport</b>’, ")
        before = first.locator(".score").inner_text()

        page.set_viewport_size({"width": 360, "height": 400})
        page.locator(".finding[aria-current] .true").click()  # it is in sight, and its statement is not
        expect(page.locator(".round > .progress")).to_contain_text("0 true")

        unopened.button("Yes").click()
        expect(questions).to_contain_text("Judged true")
        expect(unopened.button("Yes")).to_have_count(0)
        assert first.locator(".score").inner_text() > before

        page.get_by_role("link", name="Changes").click()
        page.get_by_role("region", name="Rules").get_by_role("button", name="Take back").click()
        expect(unopened.button("Restore it")).to_be_visible()
        page.get_by_role("link", name="Review").click()
        expect(unopened.button("Yes")).to_be_visible()
