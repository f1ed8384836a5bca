"""The two rules of `webFetch`, as pure functions. Nothing is looked up or connected to."""

from ipaddress import IPv6Address, ip_network

import pytest
from hypothesis import given
from hypothesis import strategies as st

from junior.security import addresses
from junior.tools.web import urls

PUBLIC = ["1.1.1.1", "172.32.0.1", "100.128.0.1", "2606:4700::1111", "::ffff:1.1.1.1", "64:ff9b::101:101"]
REFUSED = """
    0.0.0.0 0.1.2.3 10.0.0.1 100.64.0.1 100.100.100.200 127.0.0.1 127.255.255.254 168.63.129.16 169.254.169.254
    172.16.0.1 172.31.255.255 192.0.0.192 192.0.2.1 192.168.0.1 198.18.0.1 224.0.0.1 240.0.0.1 255.255.255.255
    :: ::1 ::7f00:1 ::ffff:127.0.0.1 ::ffff:0:7f00:1 64:ff9b::a00:1 64:ff9b:1::1 2001::1 2001:db8::1 2002:7f00:1::
    fc00::1 fd00:ec2::254 fe80::1 fe80::1%eth0 fec0::1 ff0e::1 2130706433 127.1 0177.0.0.1 localhost
"""
PAGE = "https://example.com/a?b=1"


def test_only_public_addresses_are_allowed():
    assert [each for each in [*PUBLIC, *REFUSED.split()] if addresses.is_allowed(each)] == PUBLIC


def test_a_setting_adds_just_its_networks():
    allowed = [ip_network("10.4.0.0/16"), ip_network("fd12::/32")]
    asked = ["10.4.255.1", "::ffff:10.4.0.1", "fd12::1", "1.1.1.1", "10.5.0.1", "fd13::1", "127.0.0.1"]
    assert [each for each in asked if addresses.is_allowed(each, allowed)] == asked[:4]


@given(st.ip_addresses(v=4), st.sampled_from(["::ffff:", "64:ff9b::"]))
def test_wrapping_an_address_changes_nothing(address, prefix):
    assert addresses.is_allowed(str(IPv6Address(f"{prefix}{address}"))) == addresses.is_allowed(str(address))


@pytest.mark.parametrize(
    ("url", "text"),
    [
        *(
            (PAGE, around.format(PAGE))
            for around in ["{}", "See {}.", "({})?", "<{}>", "[it]({}),", "**{}**", "看{}。"]
        ),
        (PAGE, "\ufeffexample.com/a?b=1\r\n"),
        (PAGE, "HTTPS://Example.COM:443/a?b=1#top"),
        ("https://example.com/", "Is example.com up?"),
        ("https://example.com/A_(b)", "(see https://example.com/A_(b))"),
        ("https://example.com/caf%C3%A9", "https://example.com/café"),
        ("https://xn--bcher-kva.example", "https://bücher.example"),
    ],
)
def test_a_url_is_written_however_a_sentence_holds_it(url, text):
    assert urls.is_written(urls.parse(url), text)


@pytest.mark.parametrize(
    ("url", "text"),
    [
        *((url, PAGE) for url in [f"{PAGE}2", f"{PAGE}&c", f"{PAGE}.", PAGE[:-1], "https://example.com/A?b=1"]),
        *((url, PAGE) for url in ["https://example.com", "http://example.com/a?b=1", "https://example.com:8/a?b=1"]),
        (PAGE, f"https://other.example/?to={PAGE}"),
        (PAGE, f"other.example/{PAGE}"),
        ("https://example.com", "https://example.com.other.example www.example.com pat@example.com"),
        ("https://data.example.com", "example.com"),
    ],
)
def test_a_piece_or_an_extension_of_a_url_is_not_written(url, text):
    assert not urls.is_written(urls.parse(url), text)


@given(st.lists(st.sampled_from(["example.com", "https://", *"[]():/@.%#\\ ", "\u2100", "99999"])).map("".join))
def test_no_text_hides_a_url_or_breaks_the_search(noise):
    assert urls.is_written(urls.parse(PAGE), f"{noise} {PAGE}")
