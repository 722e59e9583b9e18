// Puts the page together.

import { Account } from "./account.js";
import { watchConnection } from "./banner.js";
import { Companion } from "./companion.js";
import { Composer } from "./composer.js";
import { Conversation } from "./conversation.js";
import { wireCharacters } from "./panels/characters.js";
import { wireConversations } from "./panels/conversations.js";
import { wireMemories } from "./panels/memories.js";
import { wireReminders } from "./panels/reminders.js";
import { wireSettings } from "./panels/settings.js";
import { showStage } from "./stage.js";
import { translatePage } from "./strings.js";
import { wireVoice } from "./voice.js";

translatePage();

export const companion = new Companion({ region: new Intl.Locale(navigator.language).region });
const conversation = new Conversation(companion);
const account = new Account(companion, conversation, new Composer(companion, conversation));

showStage(companion);
wireConversations(conversation);
wireCharacters(conversation);
wireMemories();
wireReminders(companion);
wireVoice(companion);
watchConnection(companion, { askForToken: wireSettings(account), reopen: () => conversation.reopen() });
account.start();
