// Starts the page. The build joins all these modules into one script and drops their imports, so
// no two of them may define the same name.

import { readData } from "./data.js";
import { DiffPage } from "./diff_page.js";
import { ProfilePage } from "./profile_page.js";
import { drawOverview } from "./shell.js";

const pageData = readData();
drawOverview(pageData);
(pageData.kind === "diff" ? new DiffPage(pageData) : new ProfilePage(pageData)).shell.start();
