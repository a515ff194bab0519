<?xml version="1.0" encoding="utf-8"?><testsuites name="pytest tests"><testsuite name="pytest" errors="1" failures="6" skipped="1" tests="9"><testcase classname="" name="tests.test_b"><error message="collection failure">ImportError while importing test module '/work/tests/test_b.py'.
Hint: make sure your test modules/packages have valid Python names.
Traceback:
/usr/lib/python3.11/importlib/__init__.py:126: in import_module
    return _bootstrap._gcd_import(name[level:], package, level)
           ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
tests/test_b.py:1: in &lt;module&gt;
    from lib import mul
E   ImportError: cannot import name 'mul' from 'lib' (/work/lib.py)</error></testcase><testcase classname="tests.test_a.TestSums" name="test_passes" /><testcase classname="tests.test_a" name="test_asserts"><failure message="AssertionError: no ImportError here&#10;assert -1 == 3&#10; +  where -1 = &lt;function add at 0x7f34065b40e0&gt;(1, 2)&#10; +    where &lt;function add at 0x7f34065b40e0&gt; = lib.add">&gt;   def test_asserts(): assert lib.add(1, 2) == 3, "no ImportError here"
                        ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
E   AssertionError: no ImportError here
E   assert -1 == 3
E    +  where -1 = &lt;function add at 0x7f34065b40e0&gt;(1, 2)
E    +    where &lt;function add at 0x7f34065b40e0&gt; = lib.add

tests/test_a.py:5: AssertionError</failure></testcase><testcase classname="tests.test_a" name="test_raises"><failure message="AttributeError: 'list' object has no attribute 'nope'">&gt;   def test_raises(): lib.boom()
                       ^^^^^^^^^^

tests/test_a.py:6: 
_ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ 

    def boom():
&gt;       return [].nope()
               ^^^^^^^
E       AttributeError: 'list' object has no attribute 'nope'

lib.py:4: AttributeError</failure></testcase><testcase classname="tests.test_a" name="test_lacks"><failure message="AttributeError: module 'lib' has no attribute 'mul'">&gt;   def test_lacks(): assert lib.mul(1, 2) == 2
                             ^^^^^^^
E   AttributeError: module 'lib' has no attribute 'mul'

tests/test_a.py:7: AttributeError</failure></testcase><testcase classname="tests.test_a" name="test_lacks_a_parameter"><failure message="TypeError: add() got an unexpected keyword argument 'mod'">&gt;   def test_lacks_a_parameter(): assert lib.add(1, 2, mod=2) == 1
                                         ^^^^^^^^^^^^^^^^^^^^
E   TypeError: add() got an unexpected keyword argument 'mod'

tests/test_a.py:8: TypeError</failure></testcase><testcase classname="tests.test_a" name="test_gets_none"><failure message="AttributeError: 'NoneType' object has no attribute 'name'">&gt;   def test_gets_none(): assert lib.find().name
                                 ^^^^^^^^^^^^^^^
E   AttributeError: 'NoneType' object has no attribute 'name'

tests/test_a.py:9: AttributeError</failure></testcase><testcase classname="tests.test_a" name="test_does_not_raise"><failure message="Failed: DID NOT RAISE ValueError">def test_does_not_raise():
&gt;       with pytest.raises(ValueError): lib.add(1, 2)
E       Failed: DID NOT RAISE ValueError

tests/test_a.py:11: Failed</failure></testcase><testcase classname="tests.test_a" name="test_skips"><skipped type="pytest.xfail" message="" /></testcase></testsuite></testsuites>
