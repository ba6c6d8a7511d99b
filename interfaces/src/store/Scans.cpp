#include "Scans.h"

#include "ManyKeys.h"

namespace kv::detail {

using namespace Qt::StringLiterals;

namespace {

/// What every cursor does: one page at a time, none empty but the last, and a failure for good.
template<class T>
class Pager : public CursorSource<T>, public std::enable_shared_from_this<Pager<T>>
{
public:
    Pager(std::shared_ptr<Session> session, Status entry)
        : m_session(std::move(session)), m_failure(std::move(entry))
    {}

    Pending<Page<T>> next() final
    {
        Status refusal = m_session->isOwnThread() ? Status() : m_session->entry();
        if (refusal.ok() && m_busy) {
            refusal = m_session->blame(
                {ErrorCode::InvalidArgument, u"next() was called before the last page came"_s});
        }
        Promise<Page<T>> promise(false);
        Pending<Page<T>> page = promise.pending();
        if (refusal.ok())
            fill(this->shared_from_this(), std::move(promise));
        else
            promise.resolve(Result<Page<T>>::failed(refusal));
        return page;
    }

protected:
    virtual Pending<Page<T>> fetch() = 0;
    virtual void delivered(const Page<T> &) {}

    std::shared_ptr<Session> m_session;

private:
    static Pending<void> fill(std::shared_ptr<Pager> self, Promise<Page<T>> promise)
    {
        const Job job(self->m_session, false);
        Page<T> page{{}, self->atEnd};
        self->m_busy = true;
        while (self->m_failure.ok() && page.items.isEmpty() && !page.last) {
            Result<Page<T>> fetched = co_await self->fetch();
            if (fetched.ok())
                page = std::move(fetched).value();
            else
                self->m_failure = fetched;
        }
        self->m_busy = false;
        self->atEnd = page.last || !self->m_failure.ok();
        if (self->m_failure.ok()) {
            self->delivered(page);
            promise.resolve(std::move(page));
        } else {
            promise.resolve(Result<Page<T>>::failed(job.failure(self->m_failure.error())));
        }
        co_return {};
    }

    Status m_failure;
    bool m_busy = false;
};

class KeyPager final : public Pager<QByteArray>
{
public:
    enum class Counting : quint8 { Keys, Nothing };

    KeyPager(std::shared_ptr<Session> session, const Status &entry, QByteArrayView pattern,
             Progress *progress, Counting counting)
        : Pager(std::move(session), entry),
          m_pattern(pattern.toByteArray()),
          m_progress(progress),
          m_counting(counting)
    {}
    Q_DISABLE_COPY_MOVE(KeyPager)
    ~KeyPager() override
    {
        if (m_scan)
            m_session->endScan(*m_scan);
    }

private:
    Pending<Page<QByteArray>> fetch() override
    {
        const QByteArray &prefix = m_session->prefix();
        if (!m_scan) {
            co_await m_session->earlierCommands();
            m_scan = m_session->beginScan(escapePattern(prefix) + m_pattern);
        }
        if (const Status cancelled = checkCancelled(m_progress); !cancelled.ok())
            co_return cancelled.error();
        Result<Page<QByteArray>> page = co_await m_session->nextPage(*m_scan);
        if (page.ok() && !prefix.isEmpty()) {
            for (QByteArray &key : page.value().items)
                key.remove(0, prefix.size());
        }
        co_return page;
    }

    void delivered(const Page<QByteArray> &page) override
    {
        if (m_progress && m_counting == Counting::Keys && !page.items.isEmpty())
            m_progress->advance(page.items.size());
    }

    QByteArray m_pattern;
    QPointer<Progress> m_progress;
    Counting m_counting;
    std::optional<quint64> m_scan;
};

template<class T>
class MemberPager final : public Pager<T>
{
public:
    MemberPager(std::shared_ptr<Session> session, const Status &entry, Op op, QByteArrayView key)
        : Pager<T>(std::move(session), entry), m_op(op), m_key(key.toByteArray())
    {}

private:
    Pending<Page<T>> fetch() override
    {
        Command command{.op = m_op, .key = m_key, .value = m_cursor};
        if (const Status checked = this->m_session->prepare(command); !checked.ok())
            co_return checked.error();
        Result<Reply> reply = co_await this->m_session->template call<Reply>(command);
        if (!reply.ok())
            co_return reply.error();
        QList<Reply> parts = std::move(reply).value().items();
        m_cursor = parts.first().takeBytes();
        Page<T> page{{}, m_cursor.isEmpty()};
        convert(parts.last(), page.items);
        co_return page;
    }

    Op m_op;
    QByteArray m_key;
    QByteArray m_cursor;
};

} // namespace

Status checkCancelled(const Progress *progress)
{
    if (progress && progress->isCancelled())
        return Error(ErrorCode::Cancelled, u"the call was cancelled"_s);
    return {};
}

Cursor<QByteArray> scanKeys(std::shared_ptr<Session> session, const Status &entry,
                            QByteArrayView pattern, Progress *progress)
{
    return Cursor<QByteArray>(std::make_shared<KeyPager>(std::move(session), entry, pattern,
                                                         progress, KeyPager::Counting::Keys));
}

Cursor<QByteArray> scanKeysUncounted(std::shared_ptr<Session> session, QByteArrayView pattern,
                                     Progress *progress)
{
    return Cursor<QByteArray>(std::make_shared<KeyPager>(std::move(session), Status(), pattern,
                                                         progress, KeyPager::Counting::Nothing));
}

template<class T>
Cursor<T> scanMembers(std::shared_ptr<Session> session, const Status &entry, Op op,
                      QByteArrayView key)
{
    return Cursor<T>(std::make_shared<MemberPager<T>>(std::move(session), entry, op, key));
}

template Cursor<Pair> scanMembers(std::shared_ptr<Session>, const Status &, Op, QByteArrayView);
template Cursor<QByteArray> scanMembers(std::shared_ptr<Session>, const Status &, Op,
                                        QByteArrayView);
template Cursor<ScoredMember> scanMembers(std::shared_ptr<Session>, const Status &, Op,
                                          QByteArrayView);

Pending<QByteArrayList> collectKeys(std::shared_ptr<Session> session, Cursor<QByteArray> cursor)
{
    const Job job(std::move(session), false);
    QSet<QByteArray> seen;
    QByteArrayList keys;
    while (!cursor.atEnd()) {
        const Result<Page<QByteArray>> page = co_await cursor.next();
        if (!page.ok())
            co_return Result<QByteArrayList>::failed(page);
        for (const QByteArray &key : page.value().items) {
            seen.insert(key);
            if (seen.size() > keys.size())
                keys.append(key);
        }
    }
    co_return keys;
}

Pending<qint64> removeMatching(std::shared_ptr<Session> session, QByteArray pattern,
                               QPointer<Progress> progress)
{
    const Job job(session, true);
    Cursor<QByteArray> cursor = scanKeysUncounted(session, pattern, progress);
    qint64 total = 0;
    while (!cursor.atEnd()) {
        const Result<Page<QByteArray>> page = co_await cursor.next();
        if (!page.ok())
            co_return Result<qint64>::failed(job.failure(page.error()), total);
        const Result<qint64> removed = co_await removeMany(*session, {}, page.value().items);
        total += removed.partial();
        if (progress && removed.partial() > 0)
            progress->advance(removed.partial());
        if (!removed.ok())
            co_return Result<qint64>::failed(job.failure(removed.error()), total);
    }
    co_return total;
}

} // namespace kv::detail
