"""An HTML page as an element tree. A tag that is left open, or closed twice, fails the test."""

from html.parser import HTMLParser
from xml.etree.ElementTree import TreeBuilder


class _Parser(HTMLParser):
    def __init__(self):
        super().__init__()
        self.builder = TreeBuilder()

    def handle_starttag(self, tag, attrs):
        self.builder.start(tag, dict(attrs))
        if tag in ("meta", "input"):
            self.builder.end(tag)

    def handle_endtag(self, tag):
        assert self.builder.end(tag).tag == tag

    def handle_data(self, data):
        self.builder.data(data)


def parsed(page):
    parser = _Parser()
    parser.feed(page)
    return parser.builder.close()


def texts(element, path):
    return ["".join(found.itertext()) for found in element.findall(path)]
