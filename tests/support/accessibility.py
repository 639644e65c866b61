"""What is wrong with a page, wide in the light and on a phone in the dark."""

from axe_playwright_python.base import AXE_SCRIPT

# The other rules' results do not depend on the colours or the width.
_OF_THE_LOOK = ["color-contrast", "link-in-text-block", "scrollable-region-focusable"]
# Only its words come back, since axe's whole answer takes longer to send than to work out.
_FAULTS = """async ([options, repeated]) => {
    const overflows = document.documentElement.scrollWidth > innerWidth ? ["it overflows"] : [];
    const spared = repeated ? [...document.querySelectorAll(repeated)] : [];
    const places = spared.map((each) => document.createComment(""));
    spared.forEach((each, index) => each.replaceWith(places[index]));
    const { violations } = await axe.run({ ...options, resultTypes: ["violations"], preload: false });
    places.forEach((each, index) => each.replaceWith(spared[index]));
    return [...overflows, ...violations.map(({ id, nodes }) => `${id}: ${nodes[0].html}`)];
}"""


def faults_of(page, repeated=None):
    """axe skips what matches `repeated`, which is for the like parts of a long page."""
    page.evaluate("document.querySelectorAll('details').forEach((part) => (part.open = true))")
    page.evaluate(AXE_SCRIPT)
    faults = []
    for scheme, width, options in (("light", 1280, {}), ("dark", 360, {"runOnly": _OF_THE_LOOK})):
        page.emulate_media(color_scheme=scheme)
        page.set_viewport_size({"width": width, "height": 800})
        faults += [f"{page.url}, {scheme}: {each}" for each in page.evaluate(_FAULTS, [options, repeated])]
    return faults
