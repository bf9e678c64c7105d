import pytest
import yaml

from treevec import TreevecError, dumps, loads


def test_the_shape_is_that_of_json():
    text = "name: x y\n'1': [1.50, true, null, '2', {}]\n"
    assert loads(text) == loads('{"name": "x y", "1": [1.50, true, null, "2", {}]}')


@pytest.mark.parametrize(
    "text",
    [
        "on: [yes, 'yes', 0o17, '1e3', 1:30, 2001-02-03, '2001-02-03', ~, '', '*a', '[]']",
        "1: a\n'1': b\n'?': c\nempty:\n",
        "base: &b {x: 1}\nother:\n  <<: *b\n&k key: *k\n",
        "a: !!str 1\nb: !!float 1\nc: !!set {x}\n",
        'a: |+\n  x\n   y\n\nb: >\n  p\n  q\nc: "\\x85 \\t\\0😀 "\n',
        "---\n---\na\n...\n---\n- 1\n",
    ],
)
def test_what_is_written_means_the_same_to_another_reader(text):
    trees = loads(text, format="yaml")
    back = dumps(trees, format="yaml")
    assert loads(back) == trees
    assert repr(list(yaml.safe_load_all(back))) == repr(list(yaml.safe_load_all(text)))


def test_braces_that_are_no_placeholder_are_read():
    [tree] = loads("- '{{ a }}'\n- ${{ b }}\n- {{c: 1}: 2}\n- {d: 1}:\n", format="yaml")
    assert [item.label for item in tree.children] == ['"{{ a }}"', '"${{ b }}"', "{}", "{}"]


def test_letters_that_yaml_1_1_takes_for_booleans_are_quoted():
    text = dumps(loads('{"y": ["n", "Y", "N", "x"]}'), format="yaml")
    assert text == "---\n'y':\n- 'n'\n- 'Y'\n- 'N'\n- x\n"


def test_nothing_is_constructed_or_expanded():
    [tree] = loads("- &a !Ref x\n- *a\n- ? [k]\n  : !<tag:x> v\n")
    assert tree.preorder()[0] == (
        *("[]", "&a", "!Ref", '"x"', "*a"),
        *("{}", "?", "[]", '"k"', "!<tag:x>", '"v"'),
    )
    assert loads(dumps(tree, format="yaml")) == [tree]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: 1\n b: 2", "line 2: mapping values"),
        ("a: 1\nb: *c", "line 2: \\*c has no anchor"),
        ("a: 1\nsize: {{ n }}", "line 2: '{{' suggests a template"),
        ("é: 1\nb: [x, {{.Values.n | f(1, 2)}}]", "line 2: .*Helm or Jinja"),
        ("a: 1\n{{- if .x }}\nb: 1", "line 2: .*template"),
        ("a: 1\n{{ toYaml .x }}\n\nb: 1", "line 2: .*template"),
        ("a: 1\n{% if x %}\nb: 1", "line 2: '{%' suggests"),
        ("a:\n\tb: 1", "line 2: .*indented with a tab"),
        ("a:\n  - 1\n  \t- 2", "line 3: .*indented with a tab"),
        ("a: 1\nb:\u00a02\n", "line 2: a no-break space"),
        ("a: \x07", "#x0007"),
        ("[" * 1100, "1,000 deep.*limit"),
    ],
    ids=lambda text: text[:12],
)
def test_faults_are_named(text, message):
    with pytest.raises(TreevecError, match=message):
        loads(text, format="yaml")
