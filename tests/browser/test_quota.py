"""What is dropped on a store at its quota is taken whole, or leaves nothing."""

from playwright.sync_api import expect

from tests.support.archives import sample, variant_of
from tests.support.browser import choose_file, ready
from tests.support.server import Server, frozen_worker


def two_files(*tags):
    return [{"name": f"{tag}.pt2", "mimeType": "", "buffer": variant_of(sample("conv"), tag)} for tag in tags]


def test_pair_passes_the_quota_whole_or_not_at_all(server_may_go_away, page, new_page, tmp_path):
    new_page.harmless.append("status of 507")
    with Server(tmp_path, "--quota-gib", 1e-7, "--workers", 1) as server, frozen_worker(server.process):
        choose_file(page, server, two_files("a", "b"))
        ready(page, 30)
        choose_file(page, server, two_files("c", "d"))
        expect(page.get_by_role("alert")).to_contain_text("quota")
        assert len(list((tmp_path / "models").iterdir())) == 3
