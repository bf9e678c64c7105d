import pytest

from treevec import TreevecError, dumps, loads, read, write


def page(text):
    return loads(text, format="html")


def test_markup_is_mended_as_a_browser_does():
    mended = '<html><head/><body><p k="">a<b>b</b></p><p><b>\xa0c</b><br/></p></body></html>'
    assert page("<P K>a<b>b<p>&nbspc</b><br>") == loads(mended, format="xml")


@pytest.mark.parametrize(
    "text",
    [
        '<!DOCTYPE html PUBLIC "-//W3C//DTD HTML 4.01 Transitional//EN"><p><table></table>',
        "<!DOCTYPE html><p><table><td>a</table><!-- end -->",
        "<pre>\n\na&#13;</pre><textarea>\n\n<b>&amp;</textarea>",
        "<script>a<b && '&amp;'</script><noscript><i>&lt;</i></noscript>",
        "<template><tr><td>a</template>",
        "<svg viewBox=1><link/><style>&lt;</style><foreignObject><br>a</foreignObject></svg>",
        "<a title='\"&amp;lt;'>",
        "<plaintext></plaintext>&amp;",
        "<div>" * 3000,
    ],
    ids=lambda text: text[:20],
)
def test_pages_come_back(text):
    assert page(dumps(page(text), format="html")) == page(text)


def test_a_template_keeps_its_content():
    assert '"a"' in page("<template><i>a</i></template>")[0].preorder()[0]


def test_the_charset_is_heeded_and_outranked_in_writing(tmp_path):
    text = "<!-- <meta charset=koi8-r> --><meta charset=latin1><script>'€é'</script>"
    (tmp_path / "a.html").write_bytes(text.encode("cp1252"))
    write(read(tmp_path / "a.html"), tmp_path / "b.html")
    assert read(tmp_path / "a.html") == read(tmp_path / "b.html") == page(text)


@pytest.mark.parametrize(
    ("head", "encoding", "word"),
    [
        ('<meta name=a content="why charset=latin1 fails"><meta charset=utf-8>', "utf-8", "crème"),
        ('<meta data-charset=latin1><a title="<meta charset=latin1>">', "utf-8", "crème"),
        ("<script>'<meta charset=latin1>'</script>", "utf-8", "crème"),
        ('<META content="text/html; charset=koi8-r" http-equiv=Content-Type>', "koi8-r", "да"),
        (f"<!--{'x' * 2000}--><meta charset=shift_jis>", "shift_jis", "語"),
        ("<meta charset=gb2312>", "gb18030", "語🌳"),
        ("<meta charset=iso-8859-1>", "latin-1", "crème\x9d"),
    ],
    ids=range(7),
)
def test_only_a_real_declaration_names_the_encoding(head, encoding, word, tmp_path):
    (tmp_path / "a.html").write_bytes(f"{head}<p>{word}".encode(encoding))
    assert read(tmp_path / "a.html")[0].preorder()[0][-1] == f'"{word}"'


def test_a_long_attribute_that_every_block_repeats_is_refused():
    with pytest.raises(TreevecError, match="20 times the page's size, which is the limit"):
        page(f"<p><b title={'x' * 100_000}>" + "<p>y" * 600)
