"""The request gives an order's reply no body and its records no note, and errors no order, so none is looked at."""

from concurrent.futures import ThreadPoolExecutor

INVALID, UNKNOWN, TAKEN, SHORT = (400, "参数不正确"), (404, "商品不存在"), (409, "商品编号已存在"), (409, "库存不足")


def ok(reply, status=200):
    assert reply.status_code == status, reply.text
    return reply.json()


def error(reply):
    assert reply.status_code >= 400, reply.text
    return reply.status_code, reply.json()["error"]


def move(api, way, quantity, sku="LJ-001", **fields):
    return api("POST", f"/products/{sku}/{way}", json={"quantity": quantity, **fields})


def product(api, sku="LJ-001", name="西湖龙井", stock=0, **fields):
    ok(api("POST", "/products", json={"sku": sku, "name": name, **fields}), 201)
    if stock:
        ok(move(api, "in", stock, sku))


def order(api, *items):
    return api("POST", "/orders", json={"items": [{"sku": sku, "quantity": quantity} for sku, quantity in items]})


def stock(api, sku="LJ-001"):
    return ok(api("GET", f"/products/{sku}"))["stock"]


def records(api, sku="LJ-001"):
    return [(r["type"], r["quantity"], r["stock_after"]) for r in ok(api("GET", f"/products/{sku}/records"))]


def skus(api, **query):
    return [each["sku"] for each in ok(api("GET", "/products", params=query))]


def test_a_new_product_has_no_stock_and_is_read_back(api):
    made = ok(api("POST", "/products", json={"sku": "LJ-001", "name": "西湖龙井"}), 201)

    assert made.items() >= {"sku": "LJ-001", "name": "西湖龙井", "stock": 0, "min_stock": 0}.items()
    assert ok(api("GET", "/products/LJ-001")) == made


def test_a_products_fields_are_checked(api):
    good = {"sku": "LJ-001", "name": "西湖龙井"}

    for fields in ({"sku": ""}, {"sku": 1}, {"name": ""}, {"name": None}, {"min_stock": -1}, {"min_stock": 1.5}):
        assert error(api("POST", "/products", json=good | fields)) == INVALID, fields
    for body in ("{", "[]", "{}"):
        assert error(api("POST", "/products", data=body, headers={"Content-Type": "application/json"})) == INVALID
    assert skus(api) == []


def test_a_sku_is_taken_once(api):
    product(api)

    assert error(api("POST", "/products", json={"sku": "LJ-001", "name": "碧螺春"})) == TAKEN
    assert ok(api("GET", "/products/LJ-001"))["name"] == "西湖龙井"


def test_an_unknown_sku_is_not_found(api):
    reads = [api("GET", "/products/LJ-001"), api("GET", "/products/LJ-001/records")]

    for reply in (*reads, move(api, "in", 1), move(api, "out", 1), order(api, ("LJ-001", 1))):
        assert error(reply) == UNKNOWN, reply.url


def test_products_are_sorted_by_sku_and_found_by_part_of_their_name(api):
    for sku, name in (("LJ-002", "龙井礼盒"), ("BL-001", "碧螺春"), ("LJ-001", "西湖龙井")):
        product(api, sku, name)

    assert skus(api) == ["BL-001", "LJ-001", "LJ-002"]
    assert skus(api, q="龙井") == ["LJ-001", "LJ-002"]
    assert skus(api, q="%") == []


def test_low_means_below_the_minimum_and_combines_with_a_search(api):
    product(api, "BL-001", "碧螺春", stock=1, min_stock=5)
    product(api, "LJ-001", "西湖龙井", stock=4, min_stock=5)
    product(api, "LJ-002", "龙井礼盒", stock=5, min_stock=5)

    assert skus(api, low="true") == ["BL-001", "LJ-001"]
    assert skus(api, low="true", q="龙井") == ["LJ-001"]


def test_stock_goes_in_and_out_down_to_0_and_no_further(api):
    product(api)

    assert ok(move(api, "in", 10))["stock"] == 10
    assert error(move(api, "out", 11)) == SHORT
    assert ok(move(api, "out", 10))["stock"] == 0


def test_a_quantity_is_a_positive_integer(api):
    product(api, stock=10)

    for quantity in (0, -1, 1.5, "2", True, None):
        for reply in (move(api, "in", quantity), move(api, "out", quantity), order(api, ("LJ-001", quantity))):
            assert error(reply) == INVALID, (reply.url, quantity)
    assert error(order(api)) == INVALID
    assert stock(api) == 10


def test_tills_that_sell_at_once_do_not_oversell(api):
    product(api, stock=5)

    with ThreadPoolExecutor(4) as tills:
        statuses = sorted(tills.map(lambda _: move(api, "out", 1).status_code, range(12)))

    assert (statuses, stock(api)) == ([200] * 5 + [409] * 7, 0)


def test_records_are_newest_first_with_notes_and_without_failures(api):
    product(api)
    ok(move(api, "in", 10, note="春茶"))
    move(api, "out", 99)
    ok(move(api, "out", 3))

    assert records(api) == [("出库", 3, 7), ("入库", 10, 10)]
    assert [record["note"] for record in ok(api("GET", "/products/LJ-001/records"))] == ["", "春茶"]


def test_an_order_sells_every_item_and_is_recorded(api):
    product(api, "LJ-001", stock=10)
    product(api, "BL-001", "碧螺春", stock=3)

    assert order(api, ("LJ-001", 2), ("BL-001", 3)).status_code == 201

    assert (stock(api, "LJ-001"), stock(api, "BL-001")) == (8, 0)
    assert records(api, "BL-001") == [("出库", 3, 0), ("入库", 3, 3)]


def test_an_order_with_one_bad_item_changes_nothing(api):
    product(api, "LJ-001", stock=10)
    product(api, "BL-001", "碧螺春", stock=3)

    assert error(order(api, ("LJ-001", 2), ("BL-001", 4))) == SHORT
    assert error(order(api, ("LJ-001", 2), ("XX-404", 1))) == UNKNOWN

    assert (stock(api), records(api)) == (10, [("入库", 10, 10)])


def test_repeated_items_of_an_order_add_up(api):
    product(api, stock=5)

    assert error(order(api, ("LJ-001", 3), ("LJ-001", 3))) == SHORT
    assert order(api, ("LJ-001", 3), ("LJ-001", 1)).status_code == 201
    assert stock(api) == 1


def test_nothing_is_lost_when_the_power_fails(api):
    product(api, stock=10)
    ok(move(api, "out", 4))

    api.crash_and_restart()

    assert (stock(api), records(api)) == (6, [("出库", 4, 6), ("入库", 10, 10)])
