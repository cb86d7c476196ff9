"""The main job in a stock Firefox, which Playwright cannot drive."""

import shutil

import pytest
from selenium import webdriver
from selenium.webdriver.support.wait import WebDriverWait

from fromnode.page.assets import STATIC

FIREFOX, DRIVER = shutil.which("firefox") or shutil.which("firefox-esr"), shutil.which("geckodriver")

pytestmark = [pytest.mark.large, pytest.mark.skipif(not (FIREFOX and DRIVER), reason="needs Firefox and geckodriver")]


@pytest.fixture
def firefox():
    options = webdriver.FirefoxOptions()
    options.binary_location = FIREFOX
    for argument in ("--headless", "--width=1440", "--height=900"):
        options.add_argument(argument)
    with webdriver.Firefox(options, webdriver.FirefoxService(DRIVER)) as driver:
        yield driver


def find(firefox, query, count=1):
    def found(_):
        elements = firefox.find_elements("css selector", query)
        return len(elements) >= count and elements

    return WebDriverWait(firefox, 120).until(found, query)[0]


def test_model_is_uploaded_traced_and_shared(firefox, server):
    firefox.get(server.url)
    find(firefox, 'input[type="file"]').send_keys(str(STATIC / "examples/conv_net.pt2"))
    find(firefox, '[data-stage][data-state="ready"]', 2)
    find(firefox, '[data-stage="edge"] [data-node="aten_convolution_default"] > .title').click()
    find(firefox, ".curve.traced")
    firefox.find_element("xpath", '//button[text()="Share"]').click()
    assert "Link copied" in find(firefox, ".toast").get_attribute("textContent")

    link = firefox.current_url
    firefox.switch_to.new_window()
    firefox.get(link)
    assert find(firefox, '[data-stage="edge"] .picked').get_attribute("data-node") == "aten_convolution_default"
    assert find(firefox, '[data-stage="exported"] .counterpart').get_attribute("data-node") == "conv2d"


def test_error_of_a_recording_leads_to_its_line(firefox, server):
    firefox.get(server.url)
    firefox.find_element("xpath", '//button[strong="An error, explained"]').click()
    find(firefox, ".curve.traced")
    assert "self.word_embeddings(input_ids)" in find(firefox, '[role="tabpanel"] .findings').text
