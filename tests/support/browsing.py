"""What people do in Chromium."""

from playwright.sync_api import expect

from tests.support.world import PASSWORD


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def follow(page, name):
    page.get_by_role("link", name=name, exact=True).first.click()


def sees(page, text):
    expect(page.locator("main")).to_contain_text(text, use_inner_text=True)


def sign_in(page, email, then="/"):
    page.goto(f"/sign-in?next={then}")
    page.get_by_label("E-mail address").fill(email)
    page.get_by_label("Password").fill(PASSWORD)
    with page.expect_navigation():
        page.keyboard.press("Enter")
    return page


def as_file(data, name="submission.binproto"):
    return {"name": name, "mimeType": "application/octet-stream", "buffer": data}


def upload(page, file=None, method=None):
    if file:
        page.locator("[type=file]").set_input_files(file)
    if method:
        page.locator("[name=method]").fill(method)
    for question, answer in (("Video?", "Yes"), ("Outlier exposure?", "No"), ("Extra training data?", "No")):
        page.get_by_label(question).select_option(label=answer)
    press(page, "Upload")
