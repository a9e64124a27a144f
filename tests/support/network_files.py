"""One small network in each format, with the habits of the tools that write it."""

import json
import random
import re

from tests.support.networks import random_network

BIF = """// a comment { ;
network "Test bench" { property "source = http://example.org; { " ; }
variable "pump" { //2 values
  type discrete [ 2 ] { "well" "worn" };
  property position = (10, 20) ;
}
variable load { type discrete[3] {<5, (5_9], very high/peak}; }
variable lamp { type discrete [ 2 ] { off, /* or */ on }; }
probability ( pump ) { table 0.95, 5e-2; }
probability (load) { default 0.33 0.33 0.33; }
probability ( lamp | pump, load ) {
  (well, <5) 0.9, 0.1;
  (worn, <5) 0.4, 0.6;
  (well, (5_9]) 0.8, 0.2;
  (worn, (5_9]) 0.25, 0.75;
  (well, very high/peak) 0.7, 0.3;
  default 0, 1;
}
"""

XMLBIF = """<?xml version="1.0"?>
<!DOCTYPE BIF [ <!ELEMENT BIF ( NETWORK )*> <!ATTLIST BIF VERSION CDATA #REQUIRED> ]>
<BIF VERSION="0.3" xmlns="urn:xmlbif"><NETWORK><NAME>bench</NAME>
<VARIABLE TYPE="nature"><NAME>pump</NAME><OUTCOME>well</OUTCOME><OUTCOME>worn</OUTCOME></VARIABLE>
<VARIABLE><NAME> load </NAME>
  <OUTCOME>&lt;5</OUTCOME><OUTCOME>mid</OUTCOME><OUTCOME>high</OUTCOME></VARIABLE>
<VARIABLE><NAME>lamp</NAME><OUTCOME>off</OUTCOME><OUTCOME>on</OUTCOME></VARIABLE>
<DEFINITION><FOR>lamp</FOR><GIVEN>pump</GIVEN><GIVEN>load</GIVEN>
  <TABLE>0.9 0.1 0.8 0.2 0.7 0.3 <!-- worn --> 0.4 0.6 0.25 0.75 0 1</TABLE></DEFINITION>
<DEFINITION><FOR>pump</FOR><TABLE>0.95 0.05</TABLE></DEFINITION>
<DEFINITION><FOR>load</FOR><TABLE>0.333 0.333 0.333</TABLE></DEFINITION>
</NETWORK></BIF>
"""

XDSL = """<?xml version="1.0" encoding="UTF-8"?>
<smile version="1.0" id="bench"><nodes>
<cpt id="pump" diagtype="target"><state id="well"/><state id="worn" fault="true"/>
  <probabilities>0.95 0.05</probabilities></cpt>
<cpt id="load"><state id="low"/><state id="mid"/><state id="high"/>
  <probabilities>0.3333 0.3333 0.3333</probabilities></cpt>
<cpt id="lamp"><state id="off"/><state id="on"/><parents>pump load</parents>
  <probabilities>0.9 0.1 0.8 0.2 0.7 0.3 0.4 0.6 0.25 0.75 0 1</probabilities></cpt>
<deterministic id="trip"><state id="yes"/><state id="no"/><parents>lamp</parents>
  <resultingstates>no yes</resultingstates></deterministic>
<noisymax id="noise"><state id="loud"/><state id="faint"/><state id="none"/>
  <parents>pump load</parents><strengths>1 0 1 2 0</strengths>
  <parameters>0.5 0.3 0.2 0 0 1 0.2 0.1 0.7 0.6 0.3 0.1 0 0 1 0 0.1 0.9</parameters></noisymax>
</nodes><extensions><genie><node id="pump"><name>Pump</name></node></genie></extensions></smile>
"""

NET = r"""% a comment
net { node_size = (80 40); HR_Desc = "a; { b"; }
node pump { label = "Pump"; states = ("100% well" "so \"so\""); }
discrete node load
{
    states = ("" "" ""); subtype = interval; state_values = (0 5 9 infinity);
}
node lamp { states = ("off" "on"); }
potential (pump) { data = ( 19 1 ); experience = 20; }
potential (load |) { }
potential (lamp | pump load)
{
    data
     = ((( 0.9 0.1 )  %  pump=well; load=0
         ( 0.8 0.2 ) ( 0.7 0.3 ))
        (( 0.4 0.6 ) ( 0.25 0.75 ) ( 0 1 )));
}
"""

HYBRID_NET = """class bench {
inputs = (); node_size = (80 40);
node pump { states = ("well" "worn"); }
continuous node speed { }
continuous node flow { label = ""; }
potential (pump) { data = ( 0.9 0.1 ); }
potential (speed) { data = normal ( -3.9, 2E-05 ); }
potential (flow | pump speed)
{
    data = ( normal ( 2 - 0.5 * speed, 0.25 )  %  pump=well
             normal ( -1 + speed, 4 ) );
}
}
"""

FILES = (BIF, XMLBIF, XDSL, NET, HYBRID_NET, json.dumps(random_network(1, 3, 3).to_dict()))
_JUNK = b'0 -1 1e999 1e99 1e-320 nan "" " { } ( ) [] ; | % // /* < & \\ \xff \0 null'.split()


def mutated(data, seed):
    """The file with a few words dropped, repeated, swapped for others or replaced by junk."""
    choose = random.Random(seed)
    words = re.findall(rb"[\w.]+|\s+|.", data)
    for _ in range(choose.randint(1, 3)):
        at = choose.randrange(len(words) + 1)
        span = slice(at, at + choose.choice([0, 1, 1, 1, 3, 20]))
        other = words[choose.randrange(len(words) + 1) :][:1]
        words[span] = choose.choice([[], words[span] * 2, other, [choose.choice(_JUNK)]])
    return b"".join(words)
