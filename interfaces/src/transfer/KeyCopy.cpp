#include "KeyCopy.h"

#include "transaction/Attempt.h"
#include "transaction/Transact.h"

#include <QtCore/QDeadlineTimer>
#include <QtCore/QUuid>

namespace kv::detail {

using namespace Qt::StringLiterals;

namespace {

// Renewed with every page, so this only bounds how long an interrupted copy's leftovers stay.
constexpr qint64 stagingLife = 600'000;

template<class T>
Pending<T> call(Session &session, Command command)
{
    if (const Status checked = session.prepare(command); !checked.ok())
        return Pending<T>::completed(checked.error());
    return session.call<T>(command);
}

Command on(Op op, QByteArrayView key, qint64 number = 0, QByteArrayView value = {})
{
    return {.op = op, .key = key, .value = value, .number = number};
}

/// One page of a collection, as the writes that add it to another key.
struct MemberPage
{
    template<class Write>
    void addTo(QByteArrayView key, Write write) const
    {
        const qsizetype stride = type == KeyType::Set ? 1 : 2;
        for (qsizetype at = 0; at < items.size(); at += stride) {
            Command command{.op = Op::SetAdd, .key = key, .member = items[at].view()};
            if (type == KeyType::Hash) {
                command.op = Op::HashPut;
                command.value = items[at + 1].view();
            } else if (type == KeyType::SortedSet) {
                command.op = Op::SortedAdd;
                command.score = items[at + 1].toDouble();
            }
            write(command);
        }
    }
    [[nodiscard]] qint64 bytes() const
    {
        qint64 sum = 0;
        for (const Reply &item : items)
            sum += item.view().size() + Session::callOverhead;
        return sum;
    }

    KeyType type = KeyType::None;
    QByteArray nextCursor;
    QList<Reply> items;
};

Pending<MemberPage> readPage(Session &from, QByteArrayView key, KeyType type, QByteArrayView cursor)
{
    const Op op = type == KeyType::Hash  ? Op::HashScan
                  : type == KeyType::Set ? Op::SetScan
                                         : Op::SortedScan;
    return call<Reply>(from, on(op, key, 0, cursor))
        .map([type](const Result<Reply> &reply) -> Result<MemberPage> {
            if (!reply.ok())
                return reply.error();
            const QList<Reply> &parts = reply.value().items();
            return MemberPage{type, parts.first().toBytes(), parts.last().items()};
        });
}

Error stagingLost()
{
    return {ErrorCode::Unavailable, u"the key's temporary copy vanished before it was complete"_s};
}

/// The transaction that makes a collection appear: from its only page, or from a staging key.
struct Publication final : Body
{
    Pending<void> run(Transaction &transaction) override
    {
        if (!overwrite) {
            const Result<bool> exists = co_await transaction.contains(key);
            published = exists.ok() && !exists.value();
        }
        if (!staging.isEmpty()) {
            const Result<bool> staged = co_await transaction.contains(staging);
            if (!staged.ok() || !staged.value())
                co_return stagingLost();
        }
        published = published || overwrite;
        if (!published)
            co_return {};

        Attempt &attempt = Attempt::of(transaction);
        if (staging.isEmpty()) {
            if (overwrite)
                transaction.remove(key);
            page.addTo(key, [&](Command &command) { attempt.write(command); });
        } else {
            Command rename = on(Op::Rename, staging, 0, prefixedKey);
            attempt.write(rename);
            transaction.persist(key);
        }
        if (!expiry.isForever())
            transaction.expire(key, std::chrono::milliseconds(expiry.remainingTime()));
        co_return {};
    }

    QByteArray key;
    QByteArray prefixedKey;
    QByteArray staging;
    MemberPage page;
    QDeadlineTimer expiry;
    bool overwrite = false;
    bool published = false;
};

// Expire comes before a page, to prove that the earlier pages are still there.
Pending<void> stagePage(Session &to, QByteArray staging, MemberPage page, bool mustExist)
{
    Pending<bool> renewed = call<bool>(to, on(Op::Expire, staging, stagingLife));
    std::vector<Pending<void>> writes;
    page.addTo(staging, [&](const Command &command) { writes.push_back(call<void>(to, command)); });
    writes.push_back(call<void>(to, on(Op::Expire, staging, stagingLife)));
    const auto written = co_await whenAll(std::move(writes));
    const Result<bool> existed = co_await renewed;
    for (const Result<void> &write : written.value()) {
        if (!write.ok())
            co_return write;
    }
    if (!existed.ok())
        co_return existed.error();
    co_return mustExist && !existed.value() ? stagingLost() : Result<void>();
}

Pending<void> stageAll(CopyRoute route, std::shared_ptr<Publication> plan)
{
    for (bool hasMembers = false;;) {
        const Result<void> staged =
            co_await stagePage(*route.to, plan->staging, plan->page, hasMembers);
        if (!staged.ok() || plan->page.nextCursor.isEmpty())
            co_return staged;
        hasMembers = hasMembers || !plan->page.items.isEmpty();
        Result<MemberPage> next =
            co_await readPage(*route.from, plan->key, plan->page.type, plan->page.nextCursor);
        if (!next.ok())
            co_return next.error();
        plan->page = std::move(next).value();
    }
}

Pending<CopiedKey> copyCollection(CopyRoute route, QByteArray key, KeyType type,
                                  QDeadlineTimer expiry)
{
    Result<MemberPage> first = co_await readPage(*route.from, key, type, {});
    if (!first.ok())
        co_return first.error();
    const auto plan = std::make_shared<Publication>();
    plan->key = key;
    plan->prefixedKey = route.to->prefix() + key;
    plan->page = std::move(first).value();
    plan->expiry = expiry;
    plan->overwrite = route.overwrite;
    const qint64 bytesHeld = plan->page.bytes();

    Result<void> outcome;
    const bool isOnePage = plan->page.nextCursor.isEmpty();
    if (isOnePage && plan->page.items.isEmpty())
        co_return CopiedKey();
    if (!isOnePage || std::size_t(plan->page.items.size()) > Attempt::mostCommands / 2) {
        if (!route.overwrite) {
            const Result<bool> exists = co_await call<bool>(*route.to, on(Op::Contains, key));
            if (exists.ok() && exists.value())
                co_return CopiedKey();
        }
        const QByteArray stem = plan->prefixedKey + ":kvbridge-copy-"
                                + QUuid::createUuid().toByteArray(QUuid::Id128) + '-';
        plan->staging = keyInSlot(stem, hashSlot(plan->prefixedKey)).mid(route.to->prefix().size());
        outcome = co_await stageAll(route, plan);
    }
    if (outcome.ok())
        outcome = co_await transact(route.to, TransactOptions(), plan);
    if (!plan->staging.isEmpty() && !(outcome.ok() && plan->published))
        co_await call<void>(*route.to, on(Op::Remove, plan->staging));
    if (!outcome.ok())
        co_return outcome.error();
    co_return CopiedKey{plan->published, bytesHeld};
}

} // namespace

Pending<CopiedKey> publishString(Session &to, QByteArrayView key, QByteArrayView value, qint64 life,
                                 bool overwrite)
{
    return call<bool>(to, on(overwrite ? Op::Put : Op::PutIfAbsent, key, life, value))
        .map([overwrite, size = value.size()](const Result<bool> &written) -> Result<CopiedKey> {
            if (!written.ok())
                return written.error();
            return CopiedKey{overwrite || written.value(), size};
        });
}

Pending<CopiedKey> copyKey(CopyRoute route, QByteArray key)
{
    Pending<qint64> askedLife = call<qint64>(*route.from, on(Op::TimeToLive, key));
    const Result<Reply> held = co_await call<Reply>(*route.from, on(Op::Type, key));
    const Result<qint64> life = co_await askedLife;
    if (!held.ok() || !life.ok())
        co_return held.ok() ? life.error() : held.error();
    const KeyType type = typeNamed(held.value().view());
    if (type == KeyType::None || life.value() == -2)
        co_return CopiedKey();
    if (type == KeyType::Other) {
        co_return Error(ErrorCode::Unsupported, u"a key of type %1 cannot be copied"_s.arg(
                                                    QString::fromUtf8(held.value().view())));
    }
    const QDeadlineTimer expiry(life.value());
    if (type != KeyType::String)
        co_return co_await copyCollection(route, key, type, expiry);

    const Result<Reply> value = co_await call<Reply>(*route.from, on(Op::Get, key));
    if (!value.ok())
        co_return value.error();
    const qint64 left = expiry.remainingTime();
    if (value.value().isNull() || left == 0)
        co_return CopiedKey();
    co_return co_await publishString(*route.to, key, value.value().view(),
                                     std::max<qint64>(left, 0), route.overwrite);
}

} // namespace kv::detail
