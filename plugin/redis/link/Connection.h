#pragma once

#include "Context.h"
#include "Transport.h"
#include "protocol/Parser.h"

namespace kv::redis {

/// Takes back the routed requests of a Connection.
class RoutedTraffic
{
public:
    /// Its answer is near, so what that will touch can be prefetched.
    virtual void expect(const Entry &entry) = 0;
    virtual void answered(Connection &connection, const Request &request, Reply &reply) = 0;
    /// The connection has ended first. If `isFinal`, the request must not be sent again.
    virtual void lost(const Request &request, bool isFinal, const Error &error) = 0;

protected:
    ~RoutedTraffic() = default;
};

/// One socket with its pipeline. It is used once: after a failure it only fails.
///
/// Own it through a ConnectionPointer, which may be reset even from its own signals.
class Connection : public QObject
{
    Q_OBJECT

public:
    struct Retire
    {
        void operator()(Connection *connection) const;
    };

    /// Starts connecting. Requests wait for that.
    Connection(Context &context, Address address);

    [[nodiscard]] const Address &address() const { return m_address; }
    /// Unique in the process, and never 0.
    [[nodiscard]] quint64 serial() const { return m_serial; }

    void carry(RoutedTraffic &traffic) { m_traffic = &traffic; }
    /// From now on it pings when idle, and takes replies that nobody awaits as pushes if `listens`.
    void enterService(bool listens = false);

    /// `words` is an Argv or encoded bytes.
    template<class Words>
    void push(const Entry &entry, const Words &words)
    {
        m_queue.push(entry, words);
        if (!std::exchange(m_isFlushScheduled, true))
            m_context.flushSoon(*this);
        if (++m_unflushed >= m_context.settings.batch
            || pushedBytes() - m_flushedBytes >= eagerBytes)
            flush();
    }
    /// A command for this server. An error reply is a Reply; an Error is the connection's.
    Pending<Reply> ask(const Argv &argv, bool writes = false);
    /// As ask(), and flushes.
    Pending<Reply> askNow(const Argv &argv);
    void flush();
    /// The flush that it has asked its Context for.
    void flushAsScheduled()
    {
        m_isFlushScheduled = false;
        flush();
    }
    /// Reads what has arrived, unless it did so a moment ago.
    void poll(std::chrono::system_clock::time_point now);

    /// Fails from the event loop.
    void breakWith(const Error &error);

    [[nodiscard]] bool isBroken() const { return m_failure.has_value(); }
    [[nodiscard]] bool wasConnected() const { return m_wasConnected; }
    [[nodiscard]] bool isSilent() const
    {
        return isWaiting() && m_context.isSuspicious(m_progress);
    }
    [[nodiscard]] std::size_t queued() const { return m_queue.count(); }
    [[nodiscard]] qint64 flushes() const { return m_flushes; }

Q_SIGNALS:
    /// Comes before the requests are failed.
    void failed(const kv::Error &error);
    /// It ends with writes unanswered, which the server may yet run. Comes before they are failed.
    void writesAbandoned();
    void pushed(const kv::Reply &push);

private:
    static constexpr qint64 eagerBytes = 64 << 10;

    [[nodiscard]] qint64 pushedBytes() const { return m_written + m_queue.unsentBytes(); }
    [[nodiscard]] bool isWaiting() const
    {
        return !m_queue.isEmpty() && (!m_wasConnected || m_queue.sentAhead() > 0);
    }
    void writeMore();
    void readSome();
    void parse(QByteArrayView input);
    void garble(const Error &error);
    void onTick();
    void onHealthCheck();
    void end(const Error &error, bool announce);

    Context &m_context;
    Address m_address;
    quint64 m_serial;
    Transport m_transport{this};
    Parser m_parser;
    RequestQueue m_queue;
    RoutedTraffic *m_traffic = nullptr;

    qint64 m_unflushed = 0;
    qint64 m_flushedBytes = 0;
    qint64 m_flushes = 0;
    qint64 m_written = 0;
    qint64 m_delivered = 0;
    Tick m_progress;
    std::chrono::system_clock::time_point m_lastRead;

    bool m_isFlushScheduled = false;
    bool m_wasConnected = false;
    bool m_isInService = false;
    bool m_listens = false;
    bool m_isWriting = false;
    bool m_isReading = false;
    bool m_isGarbled = false;
    bool m_hasEnded = false;
    std::optional<Error> m_failure;
};

using ConnectionPointer = std::unique_ptr<Connection, Connection::Retire>;

inline ConnectionPointer dial(Context &context, const Address &address)
{
    return ConnectionPointer(new Connection(context, address));
}

} // namespace kv::redis
