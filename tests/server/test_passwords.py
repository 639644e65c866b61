"""Signing in, and what slows a stranger's guesses."""

from tests.support.world import PASSWORD

NEW = "another long password"


def sign_in(world, email, password):
    return world.visitor.post("/api/v1/tokens", json={"email": email, "password": password})


def test_changing_the_password_signs_out_browsers_and_keeps_tokens(world):
    person = world.person("a")
    world.client.post("/sign-in", data={"email": person.email, "password": PASSWORD})
    assert world.client.get("/account").status_code == 200
    cookies = dict(world.client.cookies)
    world.client.cookies.clear()
    person.do("POST", "/api/v1/account/password", current_password=PASSWORD, new_password=NEW)
    world.client.cookies.update(cookies)
    assert (world.client.get("/account").status_code, person.get("/api/v1/account").status_code) == (303, 200)
    assert sign_in(world, person.email, NEW).status_code == 201
