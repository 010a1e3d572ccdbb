import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from qharbor.errors import InputError
from qharbor.maxcut import read_graph

EDGES = {"ab": 1.5, "bc": -2.0, "cd": 3.0, "ad": 4.0}

NAMED = {
    "clean": "source,target,weight\na,b,1.5\nb,c,-2\nc,d,3\na,d,4\n",
    "no header": "a,b,1.5\nb,c,-2\nc,d,3\na,d,4\n",
    "spreadsheet": "\ufeffMy graph;;\r\n\r\nFROM;To;Weight\r\na;b;1,5\r\n;;\r\nb;c;-2\r\nc;d;3\r\na;d;4\r\n",
    "other order and more columns": "id,weight,target,note,source\n0,1.5,b,x,a\n1,-2,c,,b\n2,3,d,,c\n3,4,d,y,a\n",
    "own words": "Roads\ntown,other town,km\na,b,1.5\nb,c,-2\nc,d,3\na,d,4\n",
    "own word for the weight": ",source,target,km\n0,a,b,1.5\n1,b,c,-2\n2,c,d,3\n3,a,d,4\n",
    "weight first": "cost,left,right\n1.5,a,b\n-2,b,c\n3,c,d\n4,a,d\n",
    "spaces and comments": "# u v w\na b 1.5\nb  c -2\n# more\n c d 3\na d 4\n",
    "semicolons in a note": "source,target,weight,note\na,b,1.5,x; y\nb,c,-2,;\nc,d,3,z;\na,d,4,;z\n",
    "a unit in the header": "source,target,value,weight (km)\na,b,9,1.5\nb,c,9,-2\nc,d,9,3\na,d,9,4\n",
    "tabs": "a\tb\t1,5\nb\tc\t-2\nc\td\t3\na\td\t4\n",
    "repeats and loops": "a,b,1\nb,c,-2\nc,d,3\na,d,4\nb,a,0.5\nc,c,9\nb,d,0\n",
    "labelled matrix": ",a,b,c,d\na,0,1.5,0,4\nb,1.5,0,-2,0\nc,0,-2,0,3\nd,4,0,3,0\n",
    "sorted rows": "Weights\nnode;a;b;c;d\nD;4;0;3;-\nC;0;-2;-;3\nB;1,5;-;-2;0\nA;-;1,5;0;4\n",
    "no corner": "a b c d\na 0 1.5 0 4\nb 1.5 0 -2 0\nc 0 -2 0 3\nd 4 0 3 0\n",
    "column names": "a,b,c,d\n0,1.5,0,4\n1.5,0,-2,0\n0,-2,0,3\n4,0,3,0\n",
    "row names": "a,0,1.5,0,4\nb,1.5,0,-2,0\nc,0,-2,0,3\nd,4,0,3,0\n",
    "upper triangle": ",a,b,c,d\na,,1.5,,4\nb,,,-2,\nc,,,,3\nd,,,,\n",
    "lower triangle": ",a,b,c,d\na,0\nb,1.5,0\nc,0,-2,0\nd,4,0,3,0\n",
}
NUMBERED = {
    "gset": "4 4 \n1 2 1.5\n2 3 -2\n3 4 3\n1 4 4\n",
    "gset with a title": "Graph number 7 of 9\n\n4 4\n1 2 1,5\n2 3 -2\n3 4 3\n1 4 4\n",
    "gset from a spreadsheet": "4;4;\n1;2;1,5\n2;3;-2\n3;4;3\n1;4;4\n",
    "edge list": "1,2,1.5\n2,3,-2\n3,4,3\n1,4,4\n",
    "a column of floats": "1,2.0,1.5\n2,3.0,-2\n3,4.0,3\n4,1.0,4\n",
    "matrix": "0,1.5,0,4\n1.5,0,-2,0\n0,-2,0,3\n4,0,3,0\n",
    "matrix with a title": "Weights,of my graph\n0,1.5,0,4\n1.5,0,-2,0\n0,-2,0,3\n4,0,3,0\n",
    "numbered matrix": ",1,2,3,4\n1,0,1.5,0,4\n2,1.5,0,-2,0\n3,0,-2,0,3\n4,4,0,3,0\n",
    "empty diagonal": ",1.5,0,4\n1.5,,-2,0\n0,-2,,3\n4,0,3,\n",
    "dashes on the diagonal": "-,1.5,0,4\n1.5,-,-2,0\n0,-2,-,3\n4,0,3,-\n",
    "one NaN on the diagonal": "NaN,1.5,0,4\n1.5,0,-2,0\n0,-2,0,3\n4,0,3,0\n",
    "bare triangle": "0\n1.5,0\n0,-2,0\n4,0,3,0\n",
    "numbered columns": "1,2,3,4\n0,1.5,0,4\n1.5,0,-2,0\n0,-2,0,3\n4,0,3,0\n",
}


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("graphs") / "graph.csv"

    def read(text, *options):
        path.write_bytes(text.encode())
        return read_graph(path, **dict(zip(("form", "letter_case"), options, strict=False)))

    return read


def edges_of(file):
    weights = file.graph.dense()
    return {"".join(sorted([file.names[u], file.names[v]])): weights[u, v] for u, v in np.argwhere(np.triu(weights))}


@pytest.mark.parametrize("name", NAMED)
def test_named_nodes(read, name):
    file = read(NAMED[name])
    assert (edges_of(file), sorted(file.names)) == (EDGES, list("abcd"))


@pytest.mark.parametrize("name", NUMBERED)
def test_numbered_nodes(read, name):
    file = read(NUMBERED[name])
    assert (edges_of(file), file.names) == ({"12": 1.5, "23": -2, "34": 3, "14": 4}, list("1234"))


@pytest.mark.parametrize(
    ("text", "form", "edges", "names"),
    [
        ("1,2,5\n2,3,1\n1,3,2\n", None, {"12": 5, "23": 1, "13": 2}, "123"),
        ("0,5,2\n5,0,1\n2,1,0\n", None, {"12": 5, "23": 1, "13": 2}, "123"),
        ("1,2\n2,3\n", "edges", {"12": 1, "23": 1}, "123"),
        ("0,2\n2,0\n", "matrix", {"12": 2}, "12"),
        ("3 2\n1 2\n1 3\n", "gset", {"12": 1, "13": 1}, "123"),
        ("4 1\n1 2 5\n", None, {"12": 5}, "1234"),
        ("3 1\n0 2 5\n", None, {"02": 5}, "012"),
        ("a,b\nb,c\n", None, {"ab": 1, "bc": 1}, "abc"),
        ("weight,source,target\n1,a,b\n2,b,c\n3,c,d\n", None, {"ab": 1, "bc": 2, "cd": 3}, "abcd"),
        ("start_time,end_time,u,v,weight\n5,6,a,b,2\n", None, {"ab": 2}, "ab"),
        ("u,v,2\nx,y,3\n", None, {"uv": 2, "xy": 3}, "uvxy"),
        ("source,target\ns,source\n", None, {"ssource": 1}, ["s", "source"]),
        ("left,right\n1,2\n2,3\n3,4\n", None, {"12": 1, "23": 1, "34": 1}, "1234"),
        ("source,target,weight\na,b,1\nc,,\n", None, {"ab": 1}, "abc"),
        ("source,target,weight\n", None, {}, ""),
        ("01,#1,3\n01,1,2\n", None, {"#101": 3, "011": 2}, ["01", "#1", "1"]),
        ("New York,San Jose,2\n", None, {"New YorkSan Jose": 2}, ["New York", "San Jose"]),
        ("0 1 {}\n1 2 {'weight': np.float64(2.5)}\n2 3 {'weight': -4}\n", None, {"01": 1, "12": 2.5, "23": -4}, "0123"),
        ("0\n", None, {}, "1"),
    ],
)
def test_small_files_that_look_alike(read, text, form, edges, names):
    file = read(text, form)
    assert (edges_of(file), file.names) == (edges, list(names))


def test_spellings_of_a_name(read):
    text = "K\u00f6ln,a,1\nKo\u0308ln,A,2\n"
    assert edges_of(read(text, None, "ignore")) == {"Kölna": 3}
    assert edges_of(read(text, None, "keep")) == {"Kölna": 1, "AKöln": 2}


def test_notes_say_what_was_changed(read):
    assert [note[-3:] for note in read(NAMED["repeats and loops"]).notes[1:]] == [" 1."] * 3


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("Rome,Oslo,1\nOSLO,Bern,2\n", "'Oslo' and 'OSLO'.*`letter_case="),
        ("Rome,Oslo,1\nOslo.,Bern,2\n", "'Oslo' and 'Oslo.'"),
        (",1,2,3\n1,,4,5\n2,4,,6\n3,5,6,\n", "nodes or weights"),
        ("1\n2,3\n4,5,6\n7,8,9,1\n", "triangle without its diagonal"),
        ("target,weight\na,1\nb,2\n", "which columns hold the nodes"),
        ("4 3\n1 2 1\n2 3 1\n", "announces 3 edges, but 2 follow"),
        ("4 2\n1 2 1\n2 5 1\n", "line 3: nodes must be whole numbers from 1 to 4"),
        ("4 2\n1 2 1\n2 3\n", "line 3: there are 2 cells"),
        ("999999999999 1\n1 2 1\n", "limit is 5,000,000"),
        ("3 2\n1 2\n1 3\n", "`form='edges'` or `form='gset'`"),
        ("1,2\n2,3\n", "`form='matrix'` or `form='edges'`"),
        ("a,b,NaN\nc,d,1\ne,f,1\n", "line 1: column 3 holds 'NaN'"),
        ("a,b,\nb,c,1\nc,d,1\n", "line 1: column 3 holds ''"),
        ("x,y,\nb,c,1\nc,d,1\n", "line 1: column 3 holds ''"),
        ("source,target,weight\na,b,inf\n", "line 2: column 3 holds 'inf'"),
        ("source,target,weight\na,b,1\nTotal,,1\n", "line 3: an edge needs the names of two nodes"),
        ("source,target,weight\na,b,1,5\n", "line 2: there are 4 cells"),
        ("source;target;weight\na;b;1.500\n", "decimal or a number of thousands"),
        ("source,target,km,year\na,b,1,2020\n", "'km' or 'year'"),
        ("0,1,1,1\n1,0,1,1\n1,1,0,1\n1,7,1,0\n", "not symmetric: from '2' to '4' is 1, and back is 7"),
        ("0,1,1\n0,0,1\n2,0,0\n", "not symmetric"),
        ("2,-1,3\n0,4,-2\n0,0,1\n", "`form='matrix'`"),
        ("# vartype=BINARY\n0 0 1\n0 1 2\n", "`problem='maxcut'`"),
        ("i,j,bias\n0,0,1\n0,1,2\n", "`problem='maxcut'`"),
        ("source,target,year\na,b,1999\n", "'year' could hold the weights"),
        ("Nr,from,to\n1,a,b\n", "'Nr' could hold the weights"),
        ("a b {'km': 3}\n", "'km' could hold the weights"),
        ("line,one,other\n1,10,20\n2,20,30\n3,30,10\n4,30,40\n", "which columns hold the nodes"),
        ("0,10,11\n1,11,12\n2,12,13\n3,13,10\n", "may hold nodes or number the rows"),
        ("1 2 1\n2 3 1\n#3 1 5\n3 4 1\n", "line 3: this may be a remark"),
        ("a b\nc d 2\nd e 3\ne f 1\n", "line 1: "),
        ("5\n0 1\n1 2\n2 3\n", "line 1: '5' is no edge"),
        ("1 2\n2 3\n3 1\nEOF\n", "line 4: 'EOF' is no edge"),
        ("(0, 1)\n(1, 2)\n(2, 3)\n", "line 1: "),
        ("%%MatrixMarket matrix coordinate real general\n2 2 1\n2 1 1,5\n", "has a comma"),
        ("%%MatrixMarket matrix coordinate real symmetric\n2 2 2\n2 1 1\n1 2 1\n", "lists an entry twice"),
        ("0,nan,1\nnan,0,1\n1,1,0\n", "'nan'"),
        ("0,1,1,1,1\n1,0,1,1,1\n1,1,0,1,1\n", "line 1: there are 5 cells"),
        (",a,b,c\na,0,1,1\nb,1,0,1\nx,1,1,0\n", "'x' has no column"),
        ("person,friend\nann,bob\nbob,cy\ncy,dee\n", "line 1: this may be a header or an edge"),
        ("x,y,?\na,b,1\nb,c,1\n", "line 1: column 3 holds '\\?'"),
        ("x,y,5 km\np,q,6 km\na,b,1\nb,c,1\n", "line 1: column 3 holds '5 km'"),
        ("source,target,share\na,b,50%\n", "line 2: column 3 holds '50%'"),
        pytest.param("1 2 1\n" * 2_500_001, "past the limit of 2,500,000 lines", id="too long"),
        ("p edge 3 2\ne 1 2\ne 2 3\ne 1 3\n", "announces 2 edges, but 3 follow"),
        ("p edge 3 2\ne 1 2\na 2 3\n", "line 3: a line of a DIMACS graph"),
        ("A ring\np edge 3 2\ne 1 2\ne 2 3\n", "line 1: only lines that start with c"),
        ("A ring\n%%MatrixMarket matrix coordinate pattern general\n2 2 1\n1 2\n", "Matrix Market"),
        ("km,to where,town\n3,2,1\n2.5,3,1\n", "line 3: '2.5' is unlike a node's name"),
        (",a,b,c\na,0,1,1\nb,1,0,1\nc,1,1,0\nd,1,2,3\n", "which columns hold the nodes"),
        ("source,target\n-,-\na,b\n", "line 2: '-' is unlike"),
        ("a,b,1\nb,c,1\n```\n", "line 3: '```' is no edge"),
        ("0,1,2\na,b,1.5\nb,c,-2\n", "line 1: this may be a header or an edge"),
        ("My graph 2024\n1 2 1.5\n2 3 -2\n", "line 1: this may be a header or an edge"),
        ("u,v\nv,w\nw,x\n", "line 1: this may be a header or an edge"),
        ('source,target,weight\na,b,1\n"b,c,2\nc,d,3\n', "line 3: a quote is not closed"),
        ('source,target,weight\n"a,b,1\nb",c,2\nc,d,3\n', "line 2: a name runs on"),
        ("source,target,weight\na,b,1\nb;c;2\nc,d,3\n", "line 3: 'b;c;2' is no edge"),
        ("source,target,weight\na,b,1\nMade by our office\n", "line 3: .* is no edge"),
        ("0\t1.200\t2,5\n1.200\t0\t3,5\n2,5\t3,5\t0\n", "line 1: '1.200' could be"),
    ],
)
def test_a_doubtful_file_gets_a_message(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


CELLS = st.sampled_from(
    ["", "0", "1", "2", "3", "-1", "1.5", "1e400", "nan", "a", "b", "source", "target", "weight", "#", "²"]
)


@given(st.lists(st.lists(st.lists(CELLS, max_size=5), max_size=6), min_size=20, max_size=20), st.sampled_from(",; "))
def test_any_table_gives_a_graph_or_a_message(read, tables, separator):
    for table in tables:
        try:
            file = read("\n".join(map(separator.join, table)))
        except InputError:
            continue
        assert len(set(file.names)) == file.graph.nodes
        np.testing.assert_array_equal(file.graph.dense(), file.graph.dense().T)
