#pragma once

#include "Database.h"

namespace kv::local {

/// Opens a store, making it if the file is missing or empty. Any other file is left untouched.
Database openStore(const QString &path);

} // namespace kv::local
