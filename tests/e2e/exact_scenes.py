"""Scripts of the heap, exact calls and counts, for the tests of reports and of screens."""
from scenes import APP, TOOL, WORKER

LOAD = "app:main@3>app:load@11"
LOAD_LARGE = "app:main@3>app:load@12"
GROW = "app:work@30>app:grow@41"
COPY = "app:main@4>libc.so:strdup"

# load's two sites peak apart (1,000 and 8,000 bytes), so its own peak is 8,400. Of grow's blocks
# three leak. The tool allocates in a function of the same name, and is killed.
HEAP = f"""
    header|command|2|1
    run|0|400|0|{APP}|app:main@3
    site|100|1|1|{APP}|{LOAD}|100|100|10|1000|6|600|2|1000
    owner|100|0|1|{APP}|400|1000
    heap|100|0|{APP}|4|400|1000|0
    site|200|1|1|{APP}|{LOAD}|100|100|10|1000|6|600|2|400
    site|200|2|1|{APP}|{LOAD_LARGE}|4000|4000|2|8000|2|8000|0|8000
    site|200|3|2|{WORKER}|{GROW}|33|60|5|250|0|0|0|250
    owner|200|1|1|{APP}|400|8400
    owner|200|0|2|{APP}|250|250
    heap|200|1|{APP}|9|650|8650|0
    site|200|5|4|{TOOL}|{LOAD}|100|100|3|300|3|300|3|100
    owner|200|3|4|{TOOL}|0|100
    heap|200|3|{TOOL}|0|0|100|0
    scan|200|{TOOL}|2|0|0|0|0|it was killed
    bad-free|250|{APP}|app:main@5>app:drop@51|1|4096|2
    bad-free|260|{WORKER}|app:work@31|0|8200|0
    segment
    site|300|1|1|{APP}|{LOAD}|100|100|10|1000|10|1000|2|400
    site|300|3|2|{WORKER}|{GROW}|33|60|5|250|0|0|0|250
    site|300|4|3|{APP}|{COPY}|6|6|20|120|19|114|19|0
    owner|300|3|1|{APP}|0|8400
    owner|300|3|2|{APP}|250|250
    owner|300|3|3|{APP}|6|6
    heap|300|3|{APP}|6|256|8650|0
    leak|300|{WORKER}|{GROW}|3|150|1|60
    scan|300|{APP}|0|3|150|3|106|
    end|400|400
"""

# main calls parse from two lines and the recursive walk; `tiny` is inlined into parse.
EXACT = f"""
    header|command|2|1
    run|0|300|0|{APP}|app:main@3
    call|100|1|{APP}|app:main|libc.so:start|1|1000|0
    call|100|2|{APP}|app:main>app:parse|app:main@3|4|20000|500
    call|100|3|{APP}|app:main>app:parse|app:main@4|1|5000|0
    call|100|4|{APP}|app:main>app:parse>app:tiny|app:main@3|40|4|0
    segment
    call|200|1|{APP}|app:main|libc.so:start|1|3000|0
    call|200|2|{APP}|app:main>app:parse|app:main@3|4|20000|500
    call|200|5|{APP}|app:main>app:walk|app:main@5|1|10000|-200
    call|200|6|{APP}|app:main>app:walk>app:walk|app:walk@21|2|30000|0
    call|200|7|{APP}|app:main>app:walk>app:walk>app:walk|app:walk@21|4|50000|-100
    call|200|8|{WORKER}|app:work|libc.so:start_thread|1|2000|0
    call|200|9|{WORKER}|app:work>app:parse|app:work@31|7|8000|0
    heap|200|3|{APP}|1|200|500|0
    scan|200|{APP}|0|0|0|1|200|
    end|300|300
"""

COUNTS = f"""
    header|command|2|1
    run|0|500|0|{APP}|app:main@3
    count|0|250|{APP}|libc.so.6:malloc|1000
    count|0|250|{APP}|syscall:read|10
    count|0|250|{WORKER}|syscall:read|5
    count|250|250|{WORKER}|libc.so.6:malloc|234
    count|250|250|{WORKER}|libfoo.so:ns::draw|7
    end|500|500
"""
