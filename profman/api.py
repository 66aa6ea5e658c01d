"""The Python API: the class `Profman`, with one method per operation, and the result types."""

from profman.agent.runner import Answer
from profman.archives.export import Exported, export_all_profiles, export_profile
from profman.archives.importing import import_archive
from profman.evaluation.compare import Comparison, compare_candidates
from profman.evaluation.doctor import Diagnosis, Step, diagnose_profile
from profman.evaluation.scores import Candidate, Earlier
from profman.evaluation.tune import Calibration, Measurement, tune_profile
from profman.facts import Speed
from profman.features.ask import RequestSettings, ask_profile, get_request_settings
from profman.features.check import check_profiles
from profman.features.config import (
    ConfigValue,
    get_config,
    replace_config,
    set_config,
    show_config,
    unset_config,
)
from profman.features.create import create_profile
from profman.features.delegate import clear_delegate, set_delegate
from profman.features.diff import Difference, diff_profiles
from profman.features.listing import ProfileRow, Profiles, list_profiles
from profman.features.models import ModelRow, Models, list_models
from profman.features.personas import PersonaView, list_personas, set_profile_persona, show_persona
from profman.features.presets import (
    PresetView,
    apply_preset,
    list_presets,
    save_preset,
    show_preset,
)
from profman.features.prune import Pruned, Unused, prune_models
from profman.features.rename import rename_profile
from profman.features.replace import replace_model
from profman.features.results import Item, Items, Written
from profman.features.route import set_route
from profman.features.secondary_slots import add_fallback, clear_aux, clear_fallbacks, set_aux
from profman.features.show import RouteView, Shown, load_profile, show_profile
from profman.features.team_view import DelegationTarget
from profman.features.trash import delete_profile, list_trash, restore_profile
from profman.features.undo import History, list_history, undo_change
from profman.features.use import use_profile
from profman.features.warm import Warmed, WarmedProfile, warm_profiles
from profman.findings import Finding, Interrupted, ProfmanError, Report
from profman.fleets.apply import apply_fleet
from profman.fleets.capture import capture_fleet
from profman.formats.thinking import Split, split_reply
from profman.hermes.credentials import Credential
from profman.hermes.route import Route, Slot
from profman.hermes.settings import Source
from profman.pipeline.commit import Changed
from profman.pipeline.context import Options
from profman.pipeline.saved_checks import Checked
from profman.profile import Profile
from profman.setup_options import Setup
from profman.store.history import Record
from profman.store.plan import Change
from profman.usage.results import ChangeStats, DayStats, ProfileStats, SlotStats, Stats, TaskStats
from profman.usage.stats import collect_stats

__all__ = [
    "Answer",
    "Calibration",
    "Candidate",
    "Change",
    "ChangeStats",
    "Changed",
    "Checked",
    "Comparison",
    "ConfigValue",
    "Credential",
    "DayStats",
    "DelegationTarget",
    "Diagnosis",
    "Difference",
    "Earlier",
    "Exported",
    "Finding",
    "History",
    "Interrupted",
    "Item",
    "Items",
    "Measurement",
    "ModelRow",
    "Models",
    "PersonaView",
    "PresetView",
    "Profile",
    "ProfileRow",
    "ProfileStats",
    "Profiles",
    "Profman",
    "ProfmanError",
    "Pruned",
    "Record",
    "Report",
    "RequestSettings",
    "Route",
    "RouteView",
    "Setup",
    "Shown",
    "Slot",
    "SlotStats",
    "Source",
    "Speed",
    "Split",
    "Stats",
    "Step",
    "TaskStats",
    "Unused",
    "Warmed",
    "WarmedProfile",
    "Written",
    "split_reply",
]


class Profman(Options):
    """Operations on the profiles in the root directory `home`.

    The constructor takes the fields of `Options`. A method that rejects a change raises
    `ProfmanError` and saves nothing.
    """

    load = load_profile
    profiles = list_profiles
    show = show_profile
    diff = diff_profiles
    models = list_models
    prune_models = prune_models
    replace_model = replace_model
    check = check_profiles
    create = create_profile
    apply_preset = apply_preset
    set_route = set_route
    set_persona = set_profile_persona
    set_delegate = set_delegate
    clear_delegate = clear_delegate
    add_fallback = add_fallback
    clear_fallbacks = clear_fallbacks
    set_aux = set_aux
    clear_aux = clear_aux
    show_config = show_config
    get_config = get_config
    set_config = set_config
    unset_config = unset_config
    replace_config = replace_config
    use = use_profile
    rename = rename_profile
    delete = delete_profile
    restore = restore_profile
    trash = list_trash
    history = list_history
    undo = undo_change
    export = export_profile
    export_all = export_all_profiles
    import_archive = import_archive
    apply = apply_fleet
    capture = capture_fleet
    preset = show_preset
    save_preset = save_preset
    presets = list_presets
    persona = show_persona
    personas = list_personas
    request_settings = get_request_settings
    ask = ask_profile
    warm = warm_profiles
    stats = collect_stats
    doctor = diagnose_profile
    tune = tune_profile
    compare = compare_candidates
