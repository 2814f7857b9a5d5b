from shop import fee


def test_fee():
    assert fee() == 490
