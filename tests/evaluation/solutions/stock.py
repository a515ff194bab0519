from served import Refusal, is_integer, is_text, route, serve


def need(condition, status=400, message="参数不正确"):
    if not condition:
        raise Refusal(status, {"error": message})


def find(request, sku):
    need(sku in request.state, 404, "商品不存在")
    return request.state[sku]


def move(request, sku, kind, quantity, note=""):
    need(is_text(sku) and is_integer(quantity, 1) and isinstance(note, str))
    entry = find(request, sku)
    product = entry["product"]
    product["stock"] += quantity if kind == "入库" else -quantity
    need(product["stock"] >= 0, 409, "库存不足")
    entry["records"].insert(0, {"type": kind, "quantity": quantity, "stock_after": product["stock"], "note": note})
    return product


@route("POST /products")
def add(request):
    sku, name, least = request.body.get("sku"), request.body.get("name"), request.body.get("min_stock", 0)
    need(is_text(sku) and is_text(name) and is_integer(least, 0))
    need(sku not in request.state, 409, "商品编号已存在")
    request.state[sku] = {"product": {"sku": sku, "name": name, "stock": 0, "min_stock": least}, "records": []}
    return 201, request.state[sku]["product"]


@route("GET /products")
def search(request):
    products = [request.state[sku]["product"] for sku in sorted(request.state)]
    if request.query.get("low") == "true":
        products = [each for each in products if each["stock"] < each["min_stock"]]
    return 200, [each for each in products if request.query.get("q", "") in each["name"]]


@route("GET /products/{sku}")
def read(request, sku):
    return 200, find(request, sku)["product"]


@route("GET /products/{sku}/records")
def records(request, sku):
    return 200, find(request, sku)["records"]


@route("POST /products/{sku}/(in|out)")
def in_or_out(request, sku, way):
    kind = "入库" if way == "in" else "出库"
    return 200, move(request, sku, kind, request.body.get("quantity"), request.body.get("note", ""))


@route("POST /orders")
def order(request):
    items = request.body.get("items")
    need(isinstance(items, list) and items and all(isinstance(item, dict) for item in items))
    for item in items:
        move(request, item.get("sku"), "出库", item.get("quantity"))
    return 201, {}


serve()
