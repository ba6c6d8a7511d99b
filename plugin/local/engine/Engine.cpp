#include "Engine.h"

#include "Members.h"
#include "sql/Schema.h"

#include <KvBridge/Numbers.h>

namespace kv::local {

using namespace Qt::StringLiterals;

namespace {

Reply flag(bool value)
{
    return Reply::integer(value ? 1 : 0);
}

} // namespace

Engine::Engine(const QString &path) : m_database(openStore(path))
{
    m_keys.lookUpNextExpiry();
}

void Engine::begin(bool writes)
{
    m_database.run(writes ? "BEGIN IMMEDIATE" : "BEGIN");
    m_keys.startClock();
}

void Engine::commit()
{
    m_log.appendNotes();
    m_database.run("COMMIT");
}

void Engine::rollback()
{
    m_log.discardNotes();
    m_ranks.forget();
    m_database.rollbackIfOpen();
}

Result<Reply> Engine::run(const Command &command)
{
    const KeyType type = traitsOf(command.op).type;
    if (type == KeyType::String || command.op == Op::GetIfString)
        return runOnString(command);
    if (type == KeyType::None)
        return runOnAnyType(command);
    KeyRow row = m_keys.find(command.key);
    if (row.exists() && row.type != type)
        return wrongTypeError(command.key);
    return Members(m_database, m_keys, m_ranks, command, std::move(row)).run();
}

Result<Reply> Engine::runOnString(const Command &command)
{
    KeyRow row = m_keys.find(command.key, KeyTable::With::Value);
    if (row.exists() && row.type != KeyType::String && command.op != Op::GetIfString)
        return wrongTypeError(command.key);
    if (command.op != Op::Increment)
        return row.type == KeyType::String ? Reply::string(std::move(row.value)) : Reply();

    const Result<qint64> sum =
        addToInteger(row.exists() ? std::optional(row.value) : std::nullopt, command.number);
    if (!sum.ok())
        return sum.error();
    m_keys.putString(command.key, NumberText(sum.value()).view(), row.expires);
    return Reply::integer(sum.value());
}

std::optional<qint64> Engine::expiryOf(const Command &command) const
{
    return command.number > 0 ? std::optional(m_keys.now() + command.number) : std::nullopt;
}

Result<Reply> Engine::runOnAnyType(const Command &command)
{
    const QByteArrayView key = command.key;
    switch (command.op) {
    case Op::PutIfAbsent:
        if (m_keys.find(key).exists())
            return flag(false);
        [[fallthrough]];
    case Op::Put: m_keys.putString(key, command.value, expiryOf(command)); return flag(true);
    case Op::Contains: return flag(m_keys.find(key).exists());
    case Op::Type: return Reply::string(typeName(m_keys.find(key).type).toByteArray());
    case Op::TimeToLive:
    case Op::ExpiryTime: {
        const KeyRow row = m_keys.find(key);
        if (!row.expires)
            return Reply::integer(row.exists() ? -1 : -2);
        return Reply::integer(*row.expires - (command.op == Op::TimeToLive ? m_keys.now() : 0));
    }
    case Op::Remove: return flag(m_keys.remove(key));
    case Op::Expire:
    case Op::Persist: {
        const KeyRow row = m_keys.find(key);
        const bool applies = command.op == Op::Expire ? row.exists() : row.expires.has_value();
        if (applies)
            m_keys.setExpiry(key, expiryOf(command));
        return flag(applies);
    }
    case Op::Rename: m_keys.rename(key, command.value); return Reply();
    default: return Error(ErrorCode::Unsupported, u"a local store cannot run Redis commands"_s);
    }
}

Result<Reply> Engine::run(const Commit &commit)
{
    QList<Result<Reply>> answers;
    for (const Command *read : commit.reads())
        answers.append(run(*read));
    const Result<bool> admitted = commit.admits(answers);
    if (!admitted.ok())
        return admitted.error();
    if (!admitted.value())
        return toReply(CommitOutcome::Conflict);
    for (const Command &write : commit.writes) {
        // The guards rule this out; if one ever failed to, nothing must stay half done.
        if (const Result<Reply> written = run(write); !written.ok())
            throw StorageFailure{SQLITE_ABORT, written.error().message};
    }
    return toReply(CommitOutcome::Applied);
}

} // namespace kv::local
