"""A stored model as a standalone page."""

from fromnode.page.standalone import standalone_page
from fromnode.service import Service
from fromnode.tasks.packed import PackedModel, pack


def saved_page(service: Service, model_id: str, view: str = "", *, whole_files: bool = False) -> str:
    store, model = service.store, service.store.model(model_id)
    answers = {"report": service.findings.report(model_id)}
    if any("matches" in (it.holds or ()) for it in model.stages):
        answers["diff"] = service.pairs.diff(model_id)
    for stage in model.stages:
        if stage.status not in ("ready", "failed"):
            stage.status, stage.error = "failed", "It was not ready when this file was saved; save the file again."
    sources = service.sources.get(model_id, for_reader=not whole_files)
    sources.files = {(model.paths or {}).get(path, path): text for path, text in sources.files.items()}
    content = PackedModel(
        states=model.stages,
        graphs=[store.stages.packed(model_id, stage.id) for stage in model.stages if stage.status == "ready"],
        numbers=[store.numbers.content(model_id, it) for it in model.numbers],
        program=None,
        sources=pack(sources.to_json()) if model.has_sources else None,
        profiles={it: store.profiles.content(model_id, it) for it in model.profiles or ()},
    )
    return service.capped.run(standalone_page, model, content, answers, view)
