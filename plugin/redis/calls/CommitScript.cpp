#include "CommitScript.h"

#include "protocol/Replies.h"

#include <KvBridge/Keys.h>
#include <KvBridge/Numbers.h>

#include <QtCore/QCryptographicHash>

#include <set>

namespace kv::redis {

using namespace Qt::StringLiterals;

namespace {

// ARGV[1] is a program of two bytes a step: its kind, and how many of the following arguments are
// its command. After a read's command comes what it must give. Every check comes before the first
// write, because a script that fails keeps what it wrote.
//
// It gives 1 if applied, 0 on a conflict, an error if nothing was written, or a table that starts
// with a word: see outcomeOf().
constexpr QByteArrayView scriptText = R"lua(
local A, call, byte, unpack, type, tonumber = ARGV, redis.pcall, string.byte, unpack, type, tonumber
local program, at, step = A[1], 2, 1
local kind, words = byte(program, 1, 2)
while kind and kind ~= 119 do
  local got = call(unpack(A, at, at + words - 1))
  at = at + words
  local want, holds = A[at], false
  if kind == 115 then holds = got == want at = at + 1
  elseif kind == 48 then holds = got == 0
  elseif kind == 49 then holds = got == 1
  elseif kind == 110 then holds = got == false
  elseif kind == 105 then holds = got == tonumber(want) at = at + 1
  elseif kind == 100 then holds = got == want or tonumber(got) == tonumber(want) at = at + 1
  elseif kind == 73 then
    holds = got == false
    if type(got) == 'string' and (got == '0' or string.find(got, '^%-?[1-9]%d*$')) then
      holds = want == '' and #got < 16
      if not holds then
        -- Lua's numbers are exact only to 2^53, so these compare as text.
        local function atMost(a, b)
          local minusA, minusB = byte(a) == 45, byte(b) == 45
          if minusA ~= minusB then return minusA end
          if minusA then a, b = b, a end
          return #a < #b or (#a == #b and a <= b)
        end
        holds = atMost(A[at + 1], got) and atMost(got, A[at + 2])
      end
    end
    at = at + 3
  elseif kind == 103 then holds = got == false or (type(got) == 'table' and byte(got.err) == 87)
  elseif kind == 116 then holds = got.ok == want at = at + 1
  elseif kind == 84 then holds = got.ok == want or got.ok == 'none' at = at + 1
  elseif kind == 112 then if type(got) == 'table' then return {'migrating'} end holds = true
  else
    local count, stride = tonumber(want), kind == 109 and 1 or 2
    holds = not got.err and #got == count
    if holds and kind == 114 then
      for i = 1, count, 2 do
        holds = holds and got[i] == A[at + i] and tonumber(got[i + 1]) == tonumber(A[at + i + 1])
      end
    elseif holds then
      local known = {}
      for i = stride, count, stride do known[A[at + i + 1 - stride]] = A[at + i] end
      for i = stride, count, stride do holds = holds and known[got[i + 1 - stride]] == got[i] end
    end
    at = at + count + 1
  end
  if not holds then
    if type(got) == 'table' and got.err and not string.find(got.err, '^WRONGTYPE') then return got end
    if kind == 73 or kind == 84 then return {'guard', (step - 1) / 2, got} end
    return 0
  end
  step = step + 2
  kind, words = byte(program, step, step + 1)
end
if not kind then return 1 end

local allowed, last, later = redis.acl_check_cmd, #program, at + words
if not allowed then return {'old'} end
for i = step + 3, last, 2 do
  local after = later + byte(program, i)
  if not allowed(unpack(A, later, after - 1)) then return {'denied', A[later], A[later + 1]} end
  later = after
end
for i = step + 1, last, 2 do
  local after = at + byte(program, i)
  local got = call(unpack(A, at, after - 1))
  if type(got) == 'table' and got.err then return i == step + 1 and got or {'torn', got.err} end
  at = after
end
return 1
)lua";

// The kinds of step. The script knows them by their byte values.
constexpr char givesString = 's';
constexpr char givesZero = '0';
constexpr char givesOne = '1';
constexpr char givesNull = 'n';
constexpr char givesInteger = 'i';
constexpr char givesScore = 'd';
constexpr char givesNoString = 'g';
constexpr char givesType = 't';
constexpr char givesMembers = 'm';
constexpr char givesFields = 'h';
constexpr char givesRange = 'r';
constexpr char guardsInteger = 'I';
constexpr char guardsType = 'T';
constexpr char probesMigration = 'p';
constexpr char appliesWrite = 'w';

char kindOf(const Condition &condition)
{
    const Reply &expected = condition.expected;
    switch (expected.type()) {
    case Reply::Type::Null: return condition.read.op == Op::GetIfString ? givesNoString : givesNull;
    case Reply::Type::String: return condition.read.op == Op::Type ? givesType : givesString;
    case Reply::Type::Double: return givesScore;
    case Reply::Type::Integer:
        return expected.toInteger() == 0   ? givesZero
               : expected.toInteger() == 1 ? givesOne
                                           : givesInteger;
    default: break;
    }
    if (condition.read.op == Op::SetMembers)
        return givesMembers;
    return condition.read.op == Op::HashGetAll ? givesFields : givesRange;
}

QByteArrayView verdictIn(const Reply &reply)
{
    return reply.items().isEmpty() ? QByteArrayView() : reply.items().first().view();
}

} // namespace

CommitScript::CommitScript(const Commit &commit, const QByteArrayList &keys, bool isCluster)
    : m_commit(commit), m_words(2)
{
    m_words.reserve(8
                    + 5 * (commit.conditions.size() + commit.guards.size() + commit.writes.size()));
    addOwned(NumberText(keys.size()).toBytes());
    m_words.insert(m_words.end(), keys.begin(), keys.end());
    m_programAt = m_words.size();
    m_words.emplace_back();
    for (const Condition &condition : commit.conditions)
        addCondition(condition);
    for (const Guard &guard : commit.guards)
        addGuard(guard);
    if (isCluster)
        addProbeIfNeeded(keys);
    for (const Command &write : commit.writes)
        addStep(appliesWrite, Argv(write, false));
    m_words[m_programAt] = m_program;
}

void CommitScript::addStep(char kind, const Argv &argv)
{
    m_program += kind;
    m_program += char(argv.size());
    argv.forEach([&](QByteArrayView word) {
        if (argv.owns(word))
            addOwned(word.toByteArray());
        else
            m_words.push_back(word);
    });
}

void CommitScript::addCondition(const Condition &condition)
{
    const char kind = kindOf(condition);
    addStep(kind, Argv(condition.read, false));
    if (kind == givesMembers || kind == givesFields || kind == givesRange) {
        addOwned(NumberText(condition.expected.items().size()).toBytes());
        for (const Reply &item : condition.expected.items())
            addOwned(item.toBytes());
    } else if (kind != givesZero && kind != givesOne && kind != givesNull
               && kind != givesNoString) {
        addOwned(condition.expected.toBytes());
    }
}

void CommitScript::addGuard(const Guard &guard)
{
    addStep(guard.read.op == Op::Type ? guardsType : guardsInteger, Argv(guard.read, false));
    if (guard.read.op == Op::Type) {
        m_words.push_back(typeName(guard.type));
        return;
    }
    // An empty word says that every number of up to 15 characters is in range.
    constexpr qint64 shortest = 1'000'000'000'000'000;
    m_words.emplace_back(guard.lowest <= -shortest && guard.highest >= shortest ? "" : "narrow");
    addOwned(NumberText(guard.lowest).toBytes());
    addOwned(NumberText(guard.highest).toBytes());
}

// While its slot migrates, a script cannot touch a key that it has just deleted. Asking for a key
// that does not exist fails in the same way, but before anything is written.
void CommitScript::addProbeIfNeeded(const QByteArrayList &keys)
{
    std::set<QByteArrayView> mayBeGone;
    for (const Command &write : m_commit.writes) {
        if (mayBeGone.contains(write.key)
            || (write.op == Op::Rename && mayBeGone.contains(write.value))) {
            m_owned.push_back(
                keyInSlot(keys.first() + ":kvbridge-absent-", hashSlot(keys.first())));
            return addStep(probesMigration, Argv{"EXISTS", m_owned.back()});
        }
        if (traitsOf(write.op).mayDelete)
            mayBeGone.insert(write.key);
    }
}

Arguments CommitScript::arguments(bool withText)
{
    static const QByteArray digest =
        QCryptographicHash::hash(scriptText, QCryptographicHash::Sha1).toHex();
    m_words[0] = withText ? "EVAL" : "EVALSHA";
    m_words[1] = withText ? scriptText : QByteArrayView(digest);
    return m_words;
}

std::optional<CommitScript::Unfit> CommitScript::unfitness(const Reply &reply)
{
    const bool isForbidden = isError(reply, "NOPERM") && reply.view().contains("'eval");
    if (isForbidden || isError(reply, "ERR unknown command")
        || verdictIn(reply) == QByteArrayView("old"))
        return Unfit::Always;
    // A script needs leave to write all of its keys, even those that it only reads.
    if (isError(reply, "NOPERM") || verdictIn(reply) == QByteArrayView("migrating"))
        return Unfit::ThisTime;
    return std::nullopt;
}

Result<Reply> CommitScript::outcomeOf(const Reply &reply) const
{
    if (reply.type() == Reply::Type::Integer)
        return toReply(reply.toInteger() == 1 ? CommitOutcome::Applied : CommitOutcome::Conflict);
    if (isError(reply, "TRYAGAIN"))
        return toReply(CommitOutcome::NotNow);
    if (isError(reply)) {
        Error error = errorOf(reply);
        // Within a script, a denial is a plain error.
        if (error.message.contains(u"user executing the script")
            || error.message.contains(u"ACL failure"))
            error.code = ErrorCode::Denied;
        return error;
    }

    const QList<Reply> &details = reply.items();
    if (verdictIn(reply) == QByteArrayView("denied")) {
        return Error(ErrorCode::Denied, u"this user may not run %1 on key %2"_s.arg(
                                            QString::fromUtf8(details.value(1).view()),
                                            quoted(details.value(2).view())));
    }
    const auto index = std::size_t(details.value(1).toInteger()) - m_commit.conditions.size();
    if (verdictIn(reply) == QByteArrayView("guard") && index < m_commit.guards.size()) {
        const Guard &guard = m_commit.guards[index];
        const Result<void> met =
            guard.check(resultOf(guard.read.op, guard.read.key, details.value(2)));
        if (!met.ok())
            return met.error();
    }
    return Error(ErrorCode::OutcomeUnknown, u"the commit may be applied in part: "_s
                                                + QString::fromUtf8(details.value(1).view()));
}

} // namespace kv::redis
