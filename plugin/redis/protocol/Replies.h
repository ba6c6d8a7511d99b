#pragma once

#include <KvBridge/Command.h>
#include <KvBridge/Result.h>

namespace kv::redis {

[[nodiscard]] inline bool isError(const Reply &reply)
{
    return reply.type() == Reply::Type::Error;
}

[[nodiscard]] inline bool isError(const Reply &reply, QByteArrayView start)
{
    return isError(reply) && reply.view().startsWith(start);
}

/// An error reply as an Error, without the arguments that some replies repeat.
Error errorOf(const Reply &reply);

/// Gives a reply that is no error the shape that `op` documents, whichever protocol it came in.
/// False if it is no answer to `op`.
bool reshape(Op op, Reply &reply);

/// Any reply to `op` on `key`, as that command's result.
Result<Reply> resultOf(Op op, QByteArrayView key, Reply reply);

/// An error by which the server says that it has not run the command, and that asking again, maybe
/// elsewhere, can help.
struct Refusal
{
    enum class Kind : quint8 { Moved, Ask, TryAgain, ReadOnly, NotServing };

    static std::optional<Refusal> of(const Reply &reply);

    [[nodiscard]] bool isRedirect() const { return kind == Kind::Moved || kind == Kind::Ask; }

    Kind kind = Kind::NotServing;
    quint16 slot = 0;
    QByteArray host{}; ///< As announced: may be empty, or "?".
    quint16 port = 0;
};

} // namespace kv::redis
