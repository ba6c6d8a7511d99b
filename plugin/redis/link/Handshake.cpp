#include "Handshake.h"

#include "protocol/Replies.h"

#include <KvBridge/Numbers.h>
#include <KvBridge/WhenAll.h>

namespace kv::redis {

using namespace Qt::StringLiterals;

namespace {

Error from(const Connection &connection, ErrorCode code, const QString &message)
{
    return {code, connection.address().toString() + u": "_s + message};
}

Error from(const Connection &connection, const Reply &refusal, const QString &context = {})
{
    const Error error = errorOf(refusal);
    return from(connection, error.code, context + error.message);
}

bool isEmpty(const Credentials &credentials)
{
    return credentials.user.isEmpty() && credentials.password.isEmpty();
}

Error denied(const Connection &connection, const Reply &refusal, const Credentials &credentials)
{
    QString text = errorOf(refusal).message;
    // Redis's own wording cannot repeat a password, but may contain one such as "pass".
    if (!credentials.password.isEmpty() && !isError(refusal, "WRONGPASS"))
        text.replace(QString::fromUtf8(credentials.password), u"***"_s);
    if (credentials.password.isEmpty() && !credentials.user.isEmpty())
        text += u" (a user was given without a password; a password goes after a colon)"_s;
    const bool passes = errorOf(refusal).code == ErrorCode::Unavailable;
    return from(connection, passes ? ErrorCode::Unavailable : ErrorCode::Denied,
                u"authentication failed: "_s + text);
}

Pending<Reply> askHello(Connection &connection, bool resp3, const Credentials &credentials)
{
    const QByteArrayView version = resp3 ? "3" : "2";
    if (isEmpty(credentials))
        return connection.askNow({"HELLO", version});
    const QByteArray user = credentials.user.isEmpty() ? "default"_ba : credentials.user;
    return connection.askNow({"HELLO", version, "AUTH", user, credentials.password});
}

Pending<Reply> askAuth(Connection &connection, const Credentials &credentials)
{
    if (credentials.user.isEmpty() || credentials.user == "default")
        return connection.askNow({"AUTH", credentials.password});
    return connection.askNow({"AUTH", credentials.user, credentials.password});
}

// Gives HELLO's reply, or null if the server does not know that command.
Pending<Reply> authenticate(Connection &connection, const Settings &settings, bool resp3,
                            Credentials credentials)
{
    if (!settings.isProxy) {
        const Result<Reply> hello = co_await askHello(connection, resp3, credentials);
        if (!hello.ok()) {
            Error error = hello.error();
            if (connection.wasConnected() && error.code == ErrorCode::Unavailable) {
                error.message += u" (on HELLO; a proxy such as twemproxy needs mode=proxy, and a "
                                 "TLS port needs rediss:)"_s;
            }
            co_return error;
        }
        const Reply &reply = hello.value();
        if (isError(reply, "WRONGPASS") || isError(reply, "DENIED"))
            co_return denied(connection, reply, credentials);
        if (isError(reply) && errorOf(reply).code == ErrorCode::Unavailable)
            co_return from(connection, reply);
        if (!isError(reply) && reply.items().isEmpty())
            co_return from(connection, ErrorCode::Protocol, u"malformed reply to HELLO"_s);
        if (!isError(reply))
            co_return hello;
    }
    if (isEmpty(credentials))
        co_return Reply();
    const Result<Reply> accepted = co_await askAuth(connection, credentials);
    if (!accepted.ok())
        co_return accepted;
    if (isError(accepted.value()))
        co_return denied(connection, accepted.value(), credentials);
    co_return Reply();
}

std::optional<ClientName> nameIn(const Reply &clientInfo)
{
    ClientName name;
    for (const QByteArray &field : clientInfo.toBytes().split(' ')) {
        if (field.startsWith("id="))
            name.id = field.mid(3);
        else if (field.startsWith("addr="))
            name.address = field.mid(5);
    }
    return name.id.isEmpty() || name.address.isEmpty() ? std::nullopt : std::optional(name);
}

/// The commands that follow authentication, sent together, each with what to make of its reply.
class Setup
{
public:
    using Judge = std::function<Status(const Reply &)>;

    Setup(Connection &connection, const Settings &settings, Purpose purpose, const Reply &hello,
          const QList<ClientName> &toKill)
        : m_connection(connection)
    {
        // A server that is loading its data answers all of these but PING.
        add(connection.ask({"PING"}), [this](const Reply &reply) -> Status {
            if (isError(reply, "NOAUTH"))
                return from(m_connection, reply, u"the server needs a password: "_s);
            return {};
        });
        if (settings.isProxy || purpose == Purpose::Sentinel)
            return;
        if (settings.database != 0) {
            add(connection.ask({"SELECT", NumberText(settings.database).view()}),
                mustSucceed(ErrorCode::InvalidArgument, u"cannot select the database: "_s));
        }
        add(connection.ask({"CLIENT", "INFO"}), [this](const Reply &reply) {
            greeting.name = nameIn(reply);
            return Status();
        });
        if (purpose == Purpose::Main)
            addMain(settings, hello, toKill);
    }

    Pending<void> run()
    {
        m_connection.flush();
        const auto replies = co_await whenAll(std::move(m_replies));
        for (std::size_t index = 0; const Result<Reply> &reply : replies.value()) {
            if (!reply.ok())
                co_return reply.error();
            if (isError(reply.value(), "LOADING") || isError(reply.value(), "BUSY "))
                co_return from(m_connection, reply.value());
            if (const Status verdict = m_judges[index++](reply.value()); !verdict.ok())
                co_return verdict.error();
        }
        co_return {};
    }

    Greeting greeting;

private:
    void add(Pending<Reply> reply, Judge judge)
    {
        m_replies.push_back(std::move(reply));
        m_judges.push_back(std::move(judge));
    }

    Judge mustSucceed(ErrorCode otherwise, const QString &context)
    {
        return [=, this](const Reply &reply) -> Status {
            if (!isError(reply))
                return {};
            Error error = from(m_connection, reply, context);
            error.code = error.code == ErrorCode::Server ? otherwise : error.code;
            return error;
        };
    }

    void addMain(const Settings &settings, const Reply &hello, const QList<ClientName> &toKill)
    {
        for (const ClientName &name : toKill) {
            add(askToKill(m_connection, name), [](const Reply &reply) {
                if (isError(reply)) {
                    qCWarning(redisLog) << "An abandoned connection could not be killed, so its "
                                           "writes may land late:"
                                        << errorOf(reply);
                }
                return Status();
            });
        }
        if (settings.cacheBytes > 0) {
            add(m_connection.ask({"CLIENT", "TRACKING", "ON"}),
                mustSucceed(ErrorCode::Unsupported, u"the option 'cache' needs tracking: "_s));
        }
        greeting.isPrimary = hello.value("role").view() != QByteArrayView("replica");
        if (hello.isNull() && !settings.sentinelMaster.isEmpty()) {
            add(m_connection.ask({"ROLE"}), [this](const Reply &reply) {
                greeting.isPrimary = reply.items().value(0).view() == QByteArrayView("master");
                return Status();
            });
        }
        const bool isCluster = hello.value("mode").view() == QByteArrayView("cluster");
        if (isCluster || hello.isNull())
            addCluster(isCluster);
    }

    void addCluster(bool isCertain)
    {
        add(m_connection.ask({"CLUSTER", "SLOTS"}), [=, this](const Reply &reply) {
            if (reply.type() == Reply::Type::Array)
                greeting.clusterSlots = reply;
            return isCertain
                       ? mustSucceed(ErrorCode::Unavailable, u"cannot read the slot map: "_s)(reply)
                       : Status();
        });
        add(m_connection.ask({"CLUSTER", "MYID"}), [this](const Reply &reply) {
            greeting.nodeId = isError(reply) ? QByteArray() : reply.toBytes();
            return Status();
        });
    }

    Connection &m_connection;
    std::vector<Pending<Reply>> m_replies;
    std::vector<Judge> m_judges;
};

} // namespace

Pending<Greeting> greet(Connection &connection, Context &context, Purpose purpose,
                        QList<ClientName> toKill)
{
    const Settings &settings = context.settings;
    const bool isSentinel = purpose == Purpose::Sentinel;
    const Credentials credentials =
        isSentinel ? settings.options.sentinelCredentials : context.credentials();
    if (settings.isProxy && !credentials.user.isEmpty() && credentials.user != "default")
        co_return Error(ErrorCode::Unsupported, u"mode=proxy takes a password, but no user"_s);

    const Result<Reply> hello = co_await authenticate(
        connection, settings, settings.wantsResp3 && !isSentinel, credentials);
    if (!hello.ok())
        co_return hello.error();
    if (!isSentinel && hello.value().value("mode").view() == QByteArrayView("sentinel")) {
        co_return from(connection, ErrorCode::InvalidArgument,
                       u"this is a sentinel; use redis+sentinel://host:port?master=NAME"_s);
    }
    const bool tracks = purpose == Purpose::Tracking || (!isSentinel && settings.cacheBytes > 0);
    if (tracks && hello.value().type() != Reply::Type::Map) {
        co_return from(connection, ErrorCode::Unsupported,
                       u"following changes needs RESP3, which this server does not speak"_s);
    }

    Setup setup(connection, settings, purpose, hello.value(), toKill);
    const Result<void> ready = co_await setup.run();
    if (!ready.ok())
        co_return ready.error();
    co_return setup.greeting;
}

Pending<Reply> askToKill(Connection &connection, const ClientName &name)
{
    // Ids start again when a server restarts, so an id alone could name a stranger.
    return connection.ask({"CLIENT", "KILL", "ID", name.id, "ADDR", name.address});
}

} // namespace kv::redis
