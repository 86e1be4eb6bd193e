import numpy as np
import pytest

from kae.audio import write_audio

RATE = 16_000


@pytest.fixture
def visit(browser):
    """Opens a page offline. The test fails if a script does, or if the page asks for another file."""
    context = browser.new_context(viewport={"width": 1200, "height": 900}, offline=True)
    problems = []

    def open_page(path, script=""):
        page = context.new_page()
        page.set_default_timeout(20_000)
        page.add_init_script(script)
        page.on("pageerror", problems.append)
        page.on("console", lambda message: message.type == "error" and problems.append(message.text))
        own = ("data:", path.as_uri())
        page.on("request", lambda request: request.url.startswith(own) or problems.append(request.url))
        page.goto(path.as_uri())
        return page

    yield open_page
    context.close()
    assert not problems


@pytest.fixture(scope="session")
def tones(tmp_path_factory):
    """25 s, silent but for 500 Hz at 2 to 3 s, 1000 Hz at 9.5 to 10.5 s and 3000 Hz at 21 to 22 s."""
    samples = np.zeros(25 * RATE, np.float32)
    for start, hertz in [(2, 500), (9.5, 1000), (21, 3000)]:
        samples[int(start * RATE) :][:RATE] = 0.3 * np.sin(2 * np.pi * hertz * np.arange(RATE) / RATE)
    path = tmp_path_factory.mktemp("sound") / "<i>tones & 'more'.wav"
    write_audio(path, samples, RATE)
    return path
