from shop import fee, refund


def test_fee():
    assert fee() > 0


def test_negative():
    assert refund(-5) == 0
