"""What the host and the board say to each other. Payloads are signed 32-bit words unless they are called bytes."""

from ..dialect import const

PROTOCOL = const(7)  # raise it with any change here, in the status words or in the layout of `mem`

# Requests: what each carries -> what its reply carries.
HELLO = const(1)  # -> PROTOCOL, the last request's number. It changes nothing, and is the same in every version
BEGIN = const(2)  # starts a session, and ends what was left going. Flag: leave other clients' jobs alone
STATUS = const(3)  # -> `status.StatusWords`
HEAP = const(4)  # Flag: collect the garbage first -> bytes in use, bytes free
ARM = const(5)  # perhaps the tick count of the client's last status; if that is old, the request is refused
STOP = const(6)  # perhaps the tick count at which it was pressed; it is refused if that was before this run
DRIVE = const(7)  # speed, turn rate, and perhaps a tick count as for ARM
GET = const(8)  # addresses of parameters or of the program's values -> their words
SET = const(9)  # the description's edition, then pairs of address and word. Flag: only check them
SAVE = const(10)
REVERT = const(11)
STREAM = const(12)  # address | dropped bits << 16 of each channel, or none to stop. Flag: take a snapshot
CALIBRATE = const(13)
JOG = const(14)  # left, right duty
OPEN = const(15)  # source -> its length. Flag, here and in READ: the robot must not arm itself meanwhile
READ = const(16)  # offset, and perhaps the most bytes wanted -> up to CHUNK_BYTES bytes
UPLOAD = const(17)  # length. Flag: what it is, one of the next list
CHUNK = const(18)  # offset, bytes
COMMIT = const(19)
STEP = const(20)  # pairs of address and value, then perhaps a PACKED_SAMPLE -> STEP_REPLY
LEAVE = const(21)  # ends calibration, an upload or hil
IP_ADDRESS = const(30)  # -> the robot's IP address as text, which is empty until it has joined its network
HISTORY = const(26)  # -> the words of `control.history.History`
DESCRIBE = const(27)  # first row -> a JSON list of the rows that fit; see `description`. Flag: only the program's
START_OVER = const(28)  # put the table aside, and run it with empty cells. Flag: bring back the one put aside
PROGRAM = const(40)  # an offset, and more. Flag: one of those listed for it below

REPLY = const(128)  # added to the request's kind; the flag is DONE or a refusal
SAMPLES = const(64)  # see `telemetry`
EVENTS = const(65)  # the number is that of the first event -> tick, address and value of each

CHUNK_BYTES = const(224)
WINDOW = const(256)  # a request is new if its number is ahead of the last by less than this

# Sources.
LIVE_TABLE = const(1)
SNAPSHOT = const(2)  # `mem`, then the table's checksum, as STREAM took them; under hil, as they are
GOOD_TABLE = const(3)
PREVIOUS_TABLE = const(4)
IDENTITY = const(5)  # the figures of the robot that the board is in; only the host reads them

# The bits of STEP's flag, and its two packed parts as `struct` reads them.
THEN_TICK = const(1)
WITH_SAMPLE = const(2)
PACKED_SAMPLE = const("<6h3H")  # the first words of the memory: the IMU, the counts and the battery
PACKED_WORDS = const(5)
STEP_REPLY = const("<2B2h2Bi")  # two actions, two outputs, armed, the fault, and the tick's time

# What an upload is.
ROBOT_TABLE = const(0)
HIL_TABLE = const(1)
NEW_IDENTITY = const(2)

# What PROGRAM asks for. A run is one start of a program; `status` counts them.
PROGRAM_PART = const(0)  # offset, whole length, leased, bytes. The last part replaces any running program -> its run
END_PROGRAM = const(1)  # the run to end, or 0 for any
READ_OUTPUT = const(2)  # offset -> the program's state, its run, the offset at which these bytes begin, bytes
READ_TRACEBACK = const(3)  # offset -> bytes
START_PROGRAM = const(4)  # a tick count as for ARM. Resumes a paused program, or else starts the installed one
PAUSE_PROGRAM = const(5)  # 0
FOLLOW_PROGRAM = const(6)  # offset, run. As READ_OUTPUT, but it renews that run's lease, and `print` waits for it

# What a program may not call a value or a parameter: the channels, a recording's columns and a table's parameters.
RESERVED_NAMES = const(
    " gyro_x gyro_y gyro_z accel_x accel_y accel_z count_left count_right battery lateness tilt speed duty_left"
    " duty_right reward td_error rate position heading turn_rate speed_goal turn_goal output_left output_right value"
    " turn_reward turn_td_error paused fault time timestamp tick tick_us lost encoding armed imu_ok action turn_action"
    " action_drive action_turn alpha gamma epsilon shared_alpha shrink algorithm traces reach lambda notch_hz "
)

# The state of the user's program, which is 0 if there has been none.
PROGRAM_RUNNING = const(1)
PROGRAM_FINISHED = const(2)
PROGRAM_FAILED = const(3)
PROGRAM_ENDED = const(4)  # by a client, or because its lease ran out
PROGRAM_PAUSED = const(5)

# The flag of a reply.
DONE = const(0)
NO_SESSION = const(1)
MALFORMED = const(2)
WHILE_ARMED = const(3)
WRONG_MODE = const(4)
BLOCKED = const(5)  # -> the reasons for not arming
OUT_OF_RANGE = const(6)  # -> the parameter's address
TOO_LARGE = const(7)  # -> the capacity
BAD_TABLE = const(8)  # -> the cause, as text
NOT_A_ROBOT = const(9)
MISSING = const(10)
FLASH_FAILED = const(11)
OUT_OF_MEMORY = const(12)
TAKEN = const(20)  # another client is driving, has a job under way or streams too many other channels
TOO_LATE = const(21)  # the request was held up on its way
NO_RADIO = const(22)  # -> the cause, as text
CHANGED = const(23)  # the parameters are no longer those that the client had described to it
NOT_BY_RADIO = const(30)  # code comes only by cable, unless the robot file allows it

# When a request is allowed: one bit for each job in `runtime.states`, and one for while the robot is armed.
IF_IDLE = const(1)
IF_CALIBRATING = const(2)
IF_UPLOADING = const(4)
IF_HIL = const(8)
IF_ARMED = const(16)
IF_TICKING = const(19)
ALWAYS = const(31)
