// What tests import as "#fixtures".

import { Stage, fixturesOn } from "./stage.mjs";
import { unitNamed } from "./units.mjs";

export const { api, cli, page, dataDir } = fixturesOn(new Stage(unitNamed(process.env.TEST_UNIT)));
