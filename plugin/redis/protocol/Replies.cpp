#include "Replies.h"

#include <KvBridge/Keys.h>
#include <KvBridge/Numbers.h>

namespace kv::redis {

using namespace Qt::StringLiterals;
using Type = Reply::Type;

namespace {

ErrorCode codeOf(const QByteArray &text)
{
    const QByteArray word = text.split(' ').first();
    const auto isAnyOf = [&](std::initializer_list<const char *> words) {
        return std::ranges::any_of(words, [&](const char *each) { return word == each; });
    };
    const auto mentions = [&](std::initializer_list<const char *> phrases) {
        return std::ranges::any_of(phrases,
                                   [&](const char *phrase) { return text.contains(phrase); });
    };
    if (word == "WRONGTYPE")
        return ErrorCode::WrongType;
    if (word == "CROSSSLOT")
        return ErrorCode::CrossSlot;
    if (word == "OOM")
        return ErrorCode::Overloaded;
    if (isAnyOf({"NOAUTH", "WRONGPASS", "NOPERM", "DENIED"}))
        return ErrorCode::Denied;
    if (isAnyOf({"MOVED", "ASK", "TRYAGAIN", "CLUSTERDOWN", "LOADING", "MASTERDOWN", "BUSY",
                 "READONLY", "NOREPLICAS"})
        || text.startsWith("ERR max number of clients"))
        return ErrorCode::Unavailable;
    if (word == "ERR" && mentions({"not an integer", "would overflow", "is not a number (NaN)"}))
        return ErrorCode::NotANumber;
    return ErrorCode::Server;
}

bool isString(const Reply &reply)
{
    return reply.type() == Type::String;
}

bool isStringOrNull(const Reply &reply)
{
    return isString(reply) || reply.isNull();
}

bool isListOf(const Reply &reply, bool (*isItem)(const Reply &), qsizetype stride)
{
    return (reply.type() == Type::Array || reply.type() == Type::Map)
           && reply.items().size() % stride == 0 && std::ranges::all_of(reply.items(), isItem);
}

bool reshapeScore(Reply &score)
{
    if (const auto number = isString(score) ? parseNumber<double>(score.view()) : std::nullopt)
        score = Reply::real(*number);
    return score.type() == Type::Double;
}

// RESP3 nests each member with its score, and RESP2 lets them alternate.
bool reshapeScoredMembers(Reply &reply)
{
    if (reply.type() != Type::Array)
        return false;
    QList<Reply> items = std::move(reply).items();
    if (!items.isEmpty() && items.first().type() == Type::Array) {
        QList<Reply> flat;
        flat.reserve(2 * items.size());
        for (Reply &pair : items)
            flat.append(std::move(pair).items());
        items = std::move(flat);
    }
    bool fits = items.size() % 2 == 0;
    for (qsizetype at = 0; fits && at < items.size(); at += 2)
        fits = isString(items[at]) && reshapeScore(items[at + 1]);
    reply = Reply::array(std::move(items));
    return fits;
}

bool reshapeScan(Op itemsOf, Reply &reply)
{
    QList<Reply> parts = std::move(reply).items();
    if (parts.size() != 2 || !isString(parts[0]) || !reshape(itemsOf, parts[1]))
        return false;
    if (parts[0].view() == QByteArrayView("0"))
        parts[0] = Reply::string({});
    reply = Reply::array(std::move(parts));
    return true;
}

} // namespace

Error errorOf(const Reply &reply)
{
    const QByteArray text = reply.toBytes();
    return {codeOf(text), QString::fromUtf8(text).section(u", with args beginning with"_s, 0, 0)};
}

bool reshape(Op op, Reply &reply)
{
    switch (op) {
    case Op::Get:
    case Op::GetIfString:
    case Op::HashGet: return isStringOrNull(reply);
    case Op::Put:
    case Op::Type:
    case Op::Rename: return isString(reply);
    case Op::PutIfAbsent:
        if (!isStringOrNull(reply))
            return false;
        reply = Reply::integer(reply.isNull() ? 0 : 1);
        return true;
    case Op::HashGetMany: return isListOf(reply, isStringOrNull, 1);
    case Op::HashGetAll: return isListOf(reply, isString, 2);
    case Op::SetMembers: return isListOf(reply, isString, 1);
    case Op::HashScan: return reshapeScan(Op::HashGetAll, reply);
    case Op::SetScan: return reshapeScan(Op::SetMembers, reply);
    case Op::SortedScan: return reshapeScan(Op::SortedRange, reply);
    case Op::SortedScore: return reply.isNull() || reshapeScore(reply);
    case Op::SortedIncrement: return reshapeScore(reply);
    case Op::SortedRange:
    case Op::SortedRangeByScore: return reshapeScoredMembers(reply);
    case Op::HashPutMany:
    case Op::Execute:
    case Op::ExecuteOnPrimaries: return !isError(reply);
    default: return reply.type() == Type::Integer;
    }
}

Result<Reply> resultOf(Op op, QByteArrayView key, Reply reply)
{
    if (isError(reply, "WRONGTYPE") && op != Op::Execute)
        return op == Op::GetIfString ? Result<Reply>(Reply()) : wrongTypeError(key);
    if (isError(reply))
        return errorOf(reply);
    if (reshape(op, reply))
        return reply;
    return Error(traitsOf(op).writes ? ErrorCode::OutcomeUnknown : ErrorCode::Protocol,
                 u"malformed reply: it is of the wrong type for the command"_s);
}

std::optional<Refusal> Refusal::of(const Reply &reply)
{
    if (!isError(reply))
        return std::nullopt;
    const QByteArrayList words = reply.toBytes().split(' ');
    const QByteArray &word = words.first();
    if (word == "TRYAGAIN")
        return Refusal{Kind::TryAgain};
    if (word == "READONLY")
        return Refusal{Kind::ReadOnly};
    if (word == "CLUSTERDOWN" || word == "LOADING" || word == "MASTERDOWN" || word == "BUSY")
        return Refusal{Kind::NotServing};
    if ((word != "MOVED" && word != "ASK") || words.size() != 3)
        return std::nullopt;

    // An IPv6 address comes without brackets.
    const qsizetype colon = words[2].lastIndexOf(':');
    const auto slot = parseNumber<quint16>(words[1]);
    const auto port = parseNumber<quint16>(words[2].mid(colon + 1));
    if (colon < 0 || !slot || *slot >= slotCount || !port)
        return std::nullopt;
    return Refusal{word == "ASK" ? Kind::Ask : Kind::Moved, *slot, words[2].first(colon), *port};
}

} // namespace kv::redis
