"""Write a report, and read it as text."""

import html
import re

import equate as eq


def written(link, folder, **options):
    eq.write_report(link, folder / "report.html", **options)
    return (folder / "report.html").read_text(encoding="utf-8")


def words(page, section=None):
    if section:
        page = re.search(rf'<section id="{section}">(.*?)</section>', page, re.DOTALL)[1]
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", page)).split())


def code_of(page):
    return html.unescape(re.search("<pre>(.*)</pre>", page, re.DOTALL)[1])


def files_of(page):
    """The files that the page names, with their checksums."""
    listed = re.search('<div id="files">(.*?)</div>', page, re.DOTALL)[1]
    return dict(re.findall("<dt>(.*?)</dt><dd>(.*?)</dd>", listed))
