import pytest

from context.prompts.prompt_strings import CHINESE, ENGLISH, strings_for


@pytest.mark.parametrize(
    ("text", "strings"),
    [
        ("今日は東京で友達と映画を見ました", ENGLISH),
        ("明日会議室集合で", ENGLISH),
        ("新宿駅東口カフェ", ENGLISH),
        ("大韓民國은 民主共和國이다", ENGLISH),
        ("今天去东京看了电影", CHINESE),
        ("我最近在看《进击の巨人》，很好看", CHINESE),
        ("好吧 ¯\\_(ツ)_/¯", CHINESE),
    ],
)
def test_only_chinese_gets_the_chinese_wording(text, strings):
    assert strings_for(text) is strings
