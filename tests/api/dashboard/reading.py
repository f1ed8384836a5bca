"""A page as its reader meets it: its words, and its forms as a browser would send them."""

import lxml.html


def words(response, status=200):
    assert response.status_code == status, response.text
    return " ".join(lxml.html.fromstring(response.text).find(".//main").text_content().split())


def fields(response):
    """What the page's first form holds."""
    return dict(lxml.html.fromstring(response.text).find(".//main//form").form_values())


def accepted(response):
    """Where a form leads."""
    assert response.status_code == 303, words(response, response.status_code)
    return response.headers["Location"]
