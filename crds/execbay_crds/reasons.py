"""The reasons that the operator gives for Ready, Running and SandboxReady, and that others act on.

A condition's reason stays text: the kubelet's pass through, and a newer operator may know more.
"""

from enum import StrEnum


class Reason(StrEnum):
    # On its way
    STARTING = "Starting"
    CONNECTING = "Connecting"
    APPLYING_SYSTEM = "ApplyingSystem"
    SETTING_UP = "SettingUp"
    RESTARTING = "Restarting"
    STOPPING = "Stopping"
    VOLUME_PENDING = "VolumePending"
    WAITING_FOR_OLD_POD = "WaitingForOldPod"
    WAITING_FOR_ISOLATION = "WaitingForIsolation"
    WAITING_FOR_ADDRESS = "WaitingForAddress"
    UNSCHEDULABLE = "Unschedulable"
    # Settled
    RUNNING = "Running"
    READY = "Ready"
    STOPPED = "Stopped"
    SUSPENDED = "Suspended"
    IDLE = "Idle"
    BUDGET_USED = "BudgetUsed"
    PLAN_CHANGED = "PlanChanged"
    # The plan
    NO_EXECUTOR = "NoExecutor"
    UNKNOWN_PLAN = "UnknownPlan"
    PLAN_NOT_ALLOWED = "PlanNotAllowed"
    OVER_PLAN = "OverPlan"
    LEDGER_UNREADABLE = "LedgerUnreadable"
    # The account
    ACCOUNT_MISSING = "AccountMissing"
    ACCOUNT_REQUIRED = "AccountRequired"
    REVOCATIONS_UNREADABLE = "RevocationsUnreadable"
    TEMPLATE_MISSING = "TemplateMissing"
    OVER_TEMPLATE = "OverTemplate"
    OVER_LIMIT = "OverAccountLimit"
    RUNNING_LIMIT = "RunningLimit"
    FILES_OF_ANOTHER = "FilesOfAnotherAccount"
    EXPIRED = "Expired"
    # The pod and its volumes
    SETTING_REFUSED = "SettingRefused"
    MOUNT_REFUSED = "MountRefused"
    IMAGE_PULL_FAILED = "ImagePullFailed"
    CONTAINER_FAILED = "ContainerFailed"
    OUT_OF_MEMORY = "OutOfMemory"
    NODE_LOST = "NodeLost"
    SYSTEM_NOT_APPLIED = "SystemNotApplied"
    SETUP_FAILED = "SetupFailed"
    QUOTA_EXCEEDED = "QuotaExceeded"
    VOLUME_UNBOUND = "VolumeUnbound"
    VOLUME_LOST = "VolumeLost"
    VOLUME_DELETED = "VolumeDeleted"
    VOLUME_RESIZE_REFUSED = "VolumeResizeRefused"
    STORAGE_CLASS_DIFFERS = "StorageClassDiffers"
    STORAGE_KIND_DIFFERS = "StorageKindDiffers"
    # The snapshot that it starts from
    WAITING_FOR_SNAPSHOT = "WaitingForSnapshot"
    APPLYING_SNAPSHOT = "ApplyingSnapshot"
    SNAPSHOT_UNUSABLE = "SnapshotUnusable"
    SNAPSHOT_NOT_APPLIED = "SnapshotNotApplied"
    # The network
    NOT_ISOLATED = "NotIsolated"
    NO_ADDRESS_LEFT = "NoAddressLeft"
    PROVIDER_MISSING = "ProviderMissing"
    # The jail
    TURNED_OFF = "TurnedOff"
    PROFILE_REFUSED = "ProfileRefused"
    RESTART_REQUIRED = "RestartRequired"
    JAIL_FAILED = "JailFailed"
    # The rest
    PASSWORDS_MISSING = "PasswordsMissing"
    PASSWORDS_UNUSABLE = "PasswordsUnusable"
    INVALID_SPEC = "InvalidSpec"
    RECONCILE_FAILED = "ReconcileFailed"
