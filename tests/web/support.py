"""Constants and form actions that the browser tests share."""

PHONE_VIEWPORT = {"width": 360, "height": 640}
DESKTOP_VIEWPORT = {"width": 1360, "height": 860}
HTML_MARKUP = "<img src=x>"


def get_field(page, name):
    return page.locator(f'[name="{name}"]')


def fill_fields(page, **features):
    for name, value in features.items():
        control = get_field(page, name)
        if control.evaluate("control => control.localName") == "select":
            control.select_option(value)
        else:
            control.fill(value)
