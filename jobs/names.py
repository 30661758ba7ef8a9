"""The names under which jobs are stored, so that their code can move."""

#: Each name, where its function lives, and then any other path that a release stored for it.
JOBS = {
    "ingest-folder": ["annotation.ingest.jobs.run_folder", "annotation.ingest.tasks.run_folder"],
    "ingest-upload": ["annotation.ingest.jobs.run_upload", "annotation.ingest.tasks.run_upload"],
    "replace-audio": ["annotation.ingest.jobs.run_replacement"],
    "recut": ["annotation.ingest.jobs.run_recut"],
    "delete-collection": ["annotation.library.jobs.delete_collection"],
    "import-tags": ["annotation.importing.jobs.run_import"],
    "undo-import": ["annotation.importing.jobs.run_undo"],
    "change-languages": ["annotation.languages.jobs.change_languages"],
    "screen": ["annotation.screening.jobs.screen", "annotation.screening.work.screen"],
    "suggest-merges": [
        "annotation.vocabulary.jobs.suggest_merges",
        "annotation.vocabulary.suggestions.suggest_merges",
    ],
    "reconcile": ["hits.reconciliation.reconcile_job"],
    "cooccurrence": [
        "modeling.cooccurrence.jobs.analyse_collection",
        "modeling.analysis.analyse_collection",
    ],
    "train": ["modeling.training.jobs.train_model", "modeling.training.train_model"],
    "import-model": ["modeling.training.jobs.import_model", "modeling.training.import_model"],
    "refresh-scores": ["modeling.training.jobs.refresh_scores", "modeling.scoring.refresh_scores"],
    "tag-new-clips": ["modeling.training.jobs.tag_new_clips", "modeling.scoring.tag_new_clips"],
    "tag-file": ["modeling.search.jobs.tag_file", "modeling.search.autotag.tag_file"],
    "listen": ["modeling.search.jobs.listen"],
    "prepare-sound-search": ["modeling.search.jobs.prepare_sound_search"],
    "measure-tempos": ["modeling.search.jobs.measure_tempos"],
    "choose-sample": [
        "modeling.adaptive.jobs.choose_sample",
        "modeling.adaptive.priorities.choose_sample",
    ],
    "experiment": ["modeling.experiments.jobs.run_here", "modeling.experiments.work.run_here"],
    "share-out-experiment": [
        "modeling.experiments.jobs.share_out",
        "modeling.experiments.work.share_out",
    ],
    "experiment-step": ["modeling.experiments.jobs.run_step", "modeling.experiments.work.run_step"],
    "plan-checks": ["dashboard.steering.checks.plan_checks"],
    "steering-round": ["dashboard.steering.rounds.run_round"],
    "build-release": [
        "dashboard.releases.jobs.build_release",
        "dashboard.releases.building.build_release",
    ],
}

_NAMES = {path: name for name, paths in JOBS.items() for path in paths}


def stored_name(function: str) -> str:
    """The name of a job, given its name or a path. A function that is not listed keeps its path."""
    return _NAMES.get(function, function)


def current_path(function: str) -> str:
    """Where a job's function lives now, given its name or a path."""
    return JOBS.get(stored_name(function), [function])[0]
