"""Another address for the names in `stages`."""

from tictac.training import pretrain, reinforce, sft
from tictac.training.stages import GOAL_LOSS as GOAL_LOSS
from tictac.training.stages import GOAL_MARGIN as GOAL_MARGIN
from tictac.training.stages import GOAL_WINS as GOAL_WINS
from tictac.training.stages import HISTORY_ROWS as HISTORY_ROWS
from tictac.training.stages import Quality as Quality
from tictac.training.stages import quality as quality
from tictac.training.stages import run_recipe as run_recipe

STAGES = {"pretrained": pretrain, "rl": reinforce, "sft": sft}
