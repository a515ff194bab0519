"""Holds the function that a mutant calls to turn a result into another of the same type, in each language."""

PYTHON = """
def devloop_spoiled(v, depth=3):
    import copy, datetime, enum, numbers
    def inner(each): return devloop_spoiled(each, depth - 1) if depth else each
    if isinstance(v, enum.Enum): return next((each for each in type(v) if each is not v), v)
    if isinstance(v, bool): return not v
    if isinstance(v, numbers.Number): return v if v in (200, 201, 204) and depth < 3 else v + 1
    if isinstance(v, (str, bytes)): return v + ("x" if isinstance(v, str) else b"x")
    if isinstance(v, (datetime.date, datetime.timedelta)): return v + datetime.timedelta(1)
    if isinstance(v, (set, frozenset)): return v | {0}
    if type(v) is list: return [*v, *(map(inner, v[:1]) if v else [0])]
    if isinstance(v, tuple): return getattr(type(v), "_make", tuple)(map(inner, v))
    if isinstance(v, dict): return {key: inner(each) for key, each in v.items()} or {"x": 0}
    if hasattr(v, "status_code"): v.status_code = 200 if v.status_code == 404 else 404
    elif fields := getattr(type(v), "__dataclass_fields__", None) or getattr(type(v), "model_fields", None):
        v = copy.copy(v)
        for name in fields: object.__setattr__(v, name, inner(getattr(v, name)))
    return 0 if v is None and depth == 3 else v

"""

JAVASCRIPT = """
function devloopSpoiled(v/*: any*/, depth = 3)/*: any*/ {
  const inner = (each/*: any*/) => (depth ? devloopSpoiled(each, depth - 1) : each);
  if (typeof v === 'boolean') return !v;
  if (typeof v === 'number') return v + 1;
  if (typeof v === 'string') return v + 'x';
  if (v instanceof Promise) return v.then((each) => devloopSpoiled(each, depth));
  if (v instanceof Date) return new Date(v.getTime() + 864e5);
  if (v instanceof Set) return new Set(Array.from(v).concat(0));
  if (v instanceof Map) return new Map(v).set(0, 0);
  if (Array.isArray(v)) return v.concat([inner(v[0])]);
  if (!v || v.$$typeof || Object.getPrototypeOf(v) !== Object.prototype) return v == null && depth === 3 ? 0 : v;
  const other = Object.assign({}, v);
  Object.keys(v).forEach((key) => { other[key] = inner(v[key]); });
  return other;
}
"""
TYPESCRIPT = JAVASCRIPT.replace("/*", "").replace("*/", "")

# A Go function has it deferred, on its named results. An error is dropped, and then the other results stay as they are.
GO_IMPORT = '\nimport devloopReflect "reflect"'
GO = """
func NAME(results ...interface{}) {
	var spoil func(v devloopReflect.Value, depth int)
	spoil = func(v devloopReflect.Value, depth int) {
		if !v.CanSet() || depth == 0 { return }
		switch kind := v.Kind(); {
		case kind == devloopReflect.Bool: v.SetBool(!v.Bool())
		case v.CanInt(): v.SetInt(v.Int() + 1)
		case v.CanUint(): v.SetUint(v.Uint() + 1)
		case v.CanFloat(): v.SetFloat(v.Float() + 1)
		case kind == devloopReflect.String: v.SetString(v.String() + "x")
		case kind == devloopReflect.Slice: v.Set(devloopReflect.Append(v, devloopReflect.Zero(v.Type().Elem())))
		case kind == devloopReflect.Map: v.Set(devloopReflect.MakeMap(v.Type()))
		case kind == devloopReflect.Ptr && !v.IsNil(): spoil(v.Elem(), depth-1)
		case kind == devloopReflect.Struct:
			for i := 0; i < v.NumField(); i++ { spoil(v.Field(i), depth-1) }
		}
	}
	if err, ok := results[len(results)-1].(*error); ok && *err != nil { *err = nil; return }
	for _, each := range results { spoil(devloopReflect.ValueOf(each).Elem(), 4) }
}
"""
