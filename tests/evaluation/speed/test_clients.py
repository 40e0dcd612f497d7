from memstream.evaluation.speed import clients


async def test_each_kind_of_client_is_timed_and_weighed(tmp_path):
    figures = await clients.measure(tmp_path, turns=10, questions=2)
    assert [figure.unit for figure in figures] == ["ms", "MB"] * 2
    assert all(figure.value > 0 for figure in figures)
