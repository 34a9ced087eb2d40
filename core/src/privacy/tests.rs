//! Tests of what the privacy rules mask, drop and keep.

use serde_json::json;

use super::{Rules, check_identifier};

fn clean(text: &str) -> String {
    Rules::default().redactor().text(text)
}

/// Generated at run time, so that secret scanners do not flag this file.
fn random(seed: u64, length: usize) -> String {
    let mut rng = fastrand::Rng::with_seed(seed);
    (0..length).map(|_| rng.alphanumeric()).collect()
}

#[test]
fn private_spans_are_dropped() {
    for (text, kept) in [
        ("a <private>b</private> c", "a  c"),
        ("a <PRIVATE>b</Private> c", "a  c"),
        ("a <private>b <private>c</private> d</private> e", "a  e"),
        ("a <private>b\nc", "a "),
        ("a <private>b <private>c</private> d", "a "),
        ("a <private reason=\"x\">b</ private > c", "a  c"),
        ("<pri<private>x</private>vate>hidden", ""),
        (
            "a </private> b <private key> Vec<T>",
            "a </private> b <private key> Vec<T>",
        ),
        ("前<private>秘密</private>后", "前后"),
    ] {
        assert_eq!(clean(text), kept);
    }
}

#[test]
fn vendor_keys_are_masked_by_kind() {
    for (prefix, kind) in [
        ("sk-ant-api03-", "anthropic"),
        ("sk-proj-", "openai"),
        ("ghp_", "github"),
        ("sk_live_", "stripe"),
        ("xoxb-", "slack"),
        ("AIza", "google"),
        ("npm_", "npm"),
        ("hf_", "huggingface"),
    ] {
        assert_eq!(
            clean(&format!("用{prefix}{}吧", random(1, 36))),
            format!("用[REDACTED:{kind}]吧")
        );
    }
    assert_eq!(
        clean(&format!("id AKIA{}.", random(2, 16).to_uppercase())),
        "id [REDACTED:aws]."
    );
}

#[test]
fn structures_are_masked() {
    let body = random(3, 64);
    let pem = |end: &str| {
        format!(
            "key:\n-----BEGIN RSA {0}-----\n{body}\n{body}\n{end}then",
            "PRIVATE KEY"
        )
    };
    assert_eq!(
        clean(&pem("-----END RSA PRIVATE KEY-----\n")),
        "key:\n[REDACTED:private_key]\nthen"
    );
    assert_eq!(clean(&pem("")), "key:\n[REDACTED:private_key]\nthen");
    assert_eq!(
        clean(&format!("eyJ{0}.eyJ{0}.{0}", random(4, 20))),
        "[REDACTED:jwt]"
    );
    assert_eq!(
        clean("Authorization: Bearer abcdefgh"),
        "Authorization: Bearer [REDACTED:bearer]"
    );
    assert_eq!(
        clean("postgresql://app:p@ss@db:5432/x"),
        "postgresql://app:[REDACTED:url_password]@db:5432/x"
    );
    assert_eq!(
        clean("redis://:hunter2@cache"),
        "redis://:[REDACTED:url_password]@cache"
    );
}

#[test]
fn assignments_are_masked_and_masking_twice_changes_nothing() {
    for (text, secret) in [
        ("DB_PASSWORD=swordfish", "swordfish"),
        ("export PGPASSWORD='open sesame'", "open sesame"),
        (r#"{"password": "hunter", "user": "ada"}"#, "hunter"),
        (r#"{\"apiKey\":\"abcdef\"}"#, "abcdef"),
        ("db:\n  password: swordfish\n  host: x", "swordfish"),
        (
            "client_secret = \"abc def\"".replace(' ', "").as_str(),
            "abcdef",
        ),
        ("the password is hunter2, keep it safe", "hunter2"),
        ("The staging password is swordfish.", "swordfish"),
        (
            "the password for the staging db is Tr0ub4dor&3 now",
            "Tr0ub4dor&3",
        ),
        ("set the password to hunter2 please", "hunter2"),
        ("my api key is 9f8e7d6c5b4a", "9f8e7d6c5b4a"),
        ("数据库密码是abc12345，别告诉别人", "abc12345"),
        ("密码：swordfish", "swordfish"),
        ("비번은 qwer1234입니다", "qwer1234"),
        ("비밀번호는 swordfish야", "swordfish"),
        ("login --password swordfish --verbose", "swordfish"),
        ("https://x.test/cb?access_token=abcdef&page=2", "abcdef"),
        ("<password>swordfish</password>", "swordfish"),
        (
            "STRIPE_KEY=0123456789abcdef0123456789abcdef",
            "0123456789abcdef0123456789abcdef",
        ),
        ("MYSQL_ROOT_PASSWORD=Welcome.Home", "Welcome.Home"),
        ("password: Kx[9fjw2Lq", "Kx[9fjw2Lq"),
        ("DB_PASSWORD_PROD=hunter2xyz", "hunter2xyz"),
        ("PASSWORD2=hunter2xyz", "hunter2xyz"),
        ("const API_KEY: &str = \"abc123def456\";", "abc123def456"),
        ("DB_PASSWORD=<9fjw2LqZ", "<9fjw2LqZ"),
        ("DB_PASSWORD=Sommer2024ü99secret", "Sommer2024ü99secret"),
        ("{\"password\":\n  \"hunter2xyz\"}", "hunter2xyz"),
        ("password: |\n  hunter2xyz\nhost: db", "hunter2xyz"),
        ("postgres://admin:ab/cd9XyZ@db.internal/app", "ab/cd9XyZ"),
        ("mysql -u root -phunter2 shop", "hunter2"),
    ] {
        let masked = clean(text);
        let (before, after) = text.split_once(secret).unwrap();
        assert!(
            masked.starts_with(&format!("{before}[REDACTED:"))
                && masked.ends_with(&format!("]{after}")),
            "{text} -> {masked}"
        );
        assert_eq!(clean(&masked), masked);
    }
}

#[test]
fn most_random_runs_are_masked() {
    let caught = (0..1000)
        .filter(|seed| {
            clean(&format!("use {} here", random(*seed, 40))) == "use [REDACTED:high_entropy] here"
        })
        .count();
    assert!(caught >= 980, "{caught} of 1000");
}

#[test]
fn ordinary_text_survives() {
    for text in [
        "Fixed in 3f2a9c1d8e7b6a5f4c3d2e1f0a9b8c7d6e5f4a3b",
        "id 550e8400-e29b-41d4-a716-446655440000 and 01JC8ZQ4X7M2N5P8R3T6V9W0YB",
        "see src/main/java/org/apache/hadoop/fs/s3a/S3AFileSystemV2.java",
        "AbstractSingletonProxyFactoryBean2Test and ITestS3AContractGetFileStatusV1List",
        "The password is hashed with bcrypt before it is stored.",
        "The password is required. The token is valid for 15 minutes.",
        "If the password is wrong, lock the account",
        "Password: must be at least 12 characters",
        "密码是用bcrypt加密的，令牌是必需的",
        "비밀번호는 8자 이상이어야 한다",
        "password = os.environ[\"DB_PASSWORD\"]",
        "let token = lexer.next_token();",
        "fn login(password: String, token: &str)",
        "API_KEY=${API_KEY} max_tokens=4096 tokenizer=wordpiece",
        "primary_key=user_id and bypass=enabled",
        "Use a bearer token; Bearer authentication is standard",
        "the task-management-and-scheduling-service uses risk-assessmentsbeforelaunch2026",
        "https://example.com:8080/a@b and https://user:${PASS}@host",
        "https://docs.google.com/document/d/1aB3dE5gH7jK9mN1pQ3sT5vW7yZ9bC1dE3fG5hJ7kL9m/edit",
        "pull/7/files#diff-3f2a9c1d8e7b6a5f4c3d2e1f0a9b8c7d6e5f4a3bR120",
        "The password is Argon2-hashed and the token is RS256-signed",
        "max_token=100000 primary_key=550e8400e29b41d4a716446655440000 PASSWORD_FILE=secrets.txt",
        "pass: compile",
        "password:\n  min_length: 12",
        "PWD=/home/ada/shop",
        "Tests: pass: 10, fail: 0",
    ] {
        assert_eq!(clean(text), text);
    }
}

#[test]
fn metadata_is_masked_by_name_and_by_value() {
    let metadata = json!({
        "db": {"password": "swordfish", "port": 5432},
        "notes": ["a <private>b</private>"],
        "token_count": "123456",
        "cache_key": "users-by-id",
    });
    let pairs = json!({
        "password": {"value": "swordfish"},
        "env": [{"name": "API_TOKEN", "value": "swordfish"}],
    });
    assert!(
        !json!(
            Rules::default()
                .redactor()
                .metadata(pairs.as_object().unwrap().clone())
        )
        .to_string()
        .contains("swordfish")
    );
    let masked = Rules::default()
        .redactor()
        .metadata(metadata.as_object().unwrap().clone());
    assert_eq!(
        json!(masked),
        json!({"db": {"password": "[REDACTED:password]", "port": 5432}, "notes": ["a "], "token_count": "123456", "cache_key": "users-by-id"})
    );
}

#[test]
fn user_patterns_filter_and_mask() {
    let rules = Rules::new(&["(?i)project falcon".into()], &["[A-Z]{4,}".into()]).unwrap();
    let mut redactor = rules.redactor();
    let masked = redactor.text("ticket ACMECORP");
    assert_eq!(masked, "ticket [REDACTED:custom]");
    assert_eq!(redactor.text(&masked), masked);
    assert!(!redactor.filtered);
    redactor.text("about Project Falcon");
    assert!(redactor.filtered);
}

#[test]
fn identifiers_with_secrets_are_refused_without_being_quoted() {
    let key = format!("ghp_{}", random(5, 36));
    assert!(
        !check_identifier("key", &key)
            .unwrap_err()
            .message()
            .contains(&key)
    );
    assert!(check_identifier("project", "https://ada:hunter2@host/repo").is_err());
    assert!(check_identifier("key", &random(6, 40)).is_ok());
}

#[test]
fn secrets_in_headers_commands_and_other_languages_are_masked() {
    let secret = format!("Zk8{}7", random(9, 28));
    let short = &secret[..9];
    for text in [
        "Cookie: sessionid=LONG",
        "cookie: theme=dark; sid=SHORT; lang=en",
        "Set-Cookie: a=LONG; Path=/; HttpOnly",
        r#"{"Cookie": "auth=SHORT"}"#,
        "curl -b 'session=SHORT' localhost",
        "请求头 Cookie: JSESSIONID=LONG 过期了",
        "app:SHORT@tcp(db:3306)/shop",
        "dsn := \"app:SHORT@unix(/run/mysql.sock)/shop\"",
        "app:SHORT@/shop",
        "connect to app:SHORT@db.internal:5432",
        "jdbc:oracle:thin:scott/SHORT@db:1521/shop",
        "redis-cli -a SHORT ping",
        "run `redis-cli -h cache -p 6380 -a 'SHORT' ping`",
        "用redis-cli -a SHORT连接",
        "docker login -u ci -p SHORT",
        "docker login \\\n  -u ci \\\n  -p SHORT registry.local",
        "sh -c \"podman login -p=SHORT\"",
        "echo SHORT | docker login -u ci --password-stdin",
        "mongosh -u app -p SHORT",
        "sqlcmd -S db -U sa -P SHORT",
        "ldapsearch -x -w SHORT",
        "7z a -pSHORT out.7z",
        "mariadb -uapp -pSHORT shop",
        "smbclient //nas/x -U ada%SHORT",
        "CREATE USER app IDENTIFIED BY 'SHORT'",
        "Passwort: SHORT",
        "Das Kennwort ist SHORT.",
        "Passwort für Staging: SHORT",
        "пароль: SHORT",
        "ПАРОЛЬ=SHORT",
        "Пароль от базы: SHORT",
        "la contraseña es SHORT",
        "mot de passe : SHORT",
        "senha=SHORT",
        "Hasło: SHORT",
        "mật khẩu: SHORT",
        "كلمة المرور: SHORT",
        "the password for staging: SHORT",
    ] {
        let masked = clean(&text.replace("LONG", &secret).replace("SHORT", short));
        assert!(
            !masked.contains(&short[..8]) && masked.matches("[REDACTED:").count() == 1,
            "{masked}"
        );
        assert_eq!(clean(&masked), masked);
    }
    let fields = json!({"headers": {"Cookie": format!("sid={short}")}});
    let masked = Rules::default()
        .redactor()
        .metadata(fields.as_object().unwrap().clone());
    assert_eq!(masked["headers"]["Cookie"], "[REDACTED:cookie]");
}

#[test]
fn ports_flags_and_talk_about_passwords_stay() {
    for text in [
        "docker run -p 8080:80 nginx",
        "docker login && docker run -p 8080:80 app",
        "after docker login run it with -p 127.0.0.1:8080:80",
        "redis-cli -p 6380 ping",
        "redis-cli -a $REDIS_PASSWORD",
        "the redis-cli -a flag prints a warning",
        "mongod --port 27017",
        "mkdir -p build/out",
        "after login, run mkdir -p build/out",
        "the login page needs cargo test -p auth-core",
        "zip -r out.zip src",
        "Cookie: theme=dark; lang=en",
        "Set-Cookie: sid=<value>; Path=/account/settings/security",
        "mailto:ada@example.com",
        "image nginx:1.25.3@sha256:0123",
        "git checkout -b fix=later",
        "Das Passwort ist abgelaufen",
        "Passwort: erforderlich",
        "пароль должен быть длинным",
        "la contraseña es obligatoria",
    ] {
        assert_eq!(clean(text), text);
    }
}

#[test]
fn a_password_is_masked_after_a_remark_in_a_pair_and_in_a_table() {
    let password = random(7, 7) + "42";
    for form in [
        "Password (prod): @",
        "数据库密码（测试环境）：@",
        "비밀번호(운영): @",
        r#"{"name": "DB_PASSWORD", "value": "@"}"#,
        "- name: DB_PASSWORD\n  value: @",
        r#"<add key="DbPassword" value="@"/>"#,
        "| password | @ |",
        "requirepass @",
        r#"{"ParameterKey": "DBPassword", "ParameterValue": "@"}"#,
        "Password (prod): Blue-@",
        "redis-cli AUTH @",
    ] {
        let masked = clean(&form.replace('@', &password));
        assert!(!masked.contains(&password), "{masked}");
    }
    for text in [
        "def check_password(user): return user.is_active",
        "| password | The user's password |",
        "- name: DB_PASSWORD\n  valueFrom: secretKeyRef",
        "Set requirepass in production",
    ] {
        assert_eq!(clean(text), text);
    }
}

#[test]
fn a_marker_is_not_the_name_of_another_secret() {
    let rest = r#"": "word"#.repeat(20);
    assert_eq!(
        clean(&format!("DB_PASSWORD=hunter2{rest}")),
        format!("DB_PASSWORD=[REDACTED:password]{rest}")
    );
}
