"""Words that identify nobody and unlock nothing."""


def _words(text: str) -> frozenset[bytes]:
    return frozenset(text.encode().split())


# Accounts that come with an image, a service or a CI system, and roles.
STOCK_ACCOUNTS = _words("""
    root runner runneradmin runner~1 runner_admin travis circleci jenkins gitlab-runner gitlab buildkite buildkite-agent
    vsts vssadministrator azureuser azdevops cloudtest appveyor teamcity bamboo buildbot builder build builds buildd
    buildagent agent worker cltbld mockbuild mock abuild sbuild pbuilder koji copr drone semaphore distiller codespace
    codespaces vscode gitpod jovyan vagrant docker ubuntu debian centos fedora alpine ec2-user cloud-user core pi
    piwheels admin administrator admini~1 containeradministrator containeruser user users username guest nobody nogroup
    nonroot daemon bin sys adm staff wheel sudo system public default shared all app apps appuser application service
    www www-data apache nginx httpd tomcat node npm python conda mambauser linuxbrew gradle maven go rust postgres mysql
    mariadb redis mongodb mongo rabbitmq elastic elasticsearch oracle sa hadoop hdfs yarn spark git svn hg ftp anonymous
    ci cd bot deploy deployer release test tests tester testuser testing dev developer demo example foo bar me you
    yourname someone oauth oauth2 token x-access-token x-token-auth gitlab-ci-token __token__ api apikey aws
    github github-actions actions dependabot renovate web-flow unknown none null
""")

# Accounts that packages create.
SYSTEM_ACCOUNTS = _words("""
    shutdown halt sync games lp news uucp irc gnats backup bind named postfix usbmux messagebus dbus sshd syslog ntp
    chrony polkitd avahi colord dnsmasq dhcpcd tss tcpdump rpc rpcuser memcache zookeeper cassandra sphinx pulse _apt
""")

# Values of a setting whose name merely sounds secret, and what other tools print in place of a secret.
NOT_SECRETS = _words("""
    true false yes no on off none null nil nan undefined unset empty blank missing absent present set notset enabled
    disabled enable disable required optional default auto always never unknown invalid valid expired ok error failed
    redacted hidden masked filtered censored removed omitted sensitive secure protected encrypted suppressed scrubbed
    str string bytes int integer bool boolean any object dict list char text varchar function read write read-all
    write-all inherit include omit same-origin basic bearer digest negotiate ntlm oauth oauth2 oidc jwt env stdin prompt
    file keyring n/a na not new await lambda self this todo tbd placeholder
""")

COMMON_WORDS = _words("""
    a about above access account accounts action active add added address after again against agent allow allowed
    already also an and another any archive are argument arguments array artifact artifacts as assets at attempt auth
    authentication author authors automatically available back backend backup bad base based be because been before
    being below beta between big bill black blue body both branch broker brown browser bug bugs building but by cache
    call called can cannot case central change changed changeit changeme check class clean client clients close cloud
    cluster code command commit common community compile compiler complete config configuration configure configured
    connect connection console contact container content context control copy correct could create created credential
    credentials current custom dashboard data database date day db debug defined delete denied dependency deprecated
    description desktop details development device did directory disk dist do doc docs documents does domain done down
    download downloads driver dummy during each edge email end endpoint engine enter entry environment errors event
    exception exist existing exists exit expected external fail failure fake feature field files final first fix flag
    folder following for format found foundation free from front frontend full gateway generated get given global good
    grant gray green group had has have head header hello help here his home host hostname hosts how http https id if
    ignored image images import in incorrect index info information init input insecure inside install installed
    instance instead interface internal into is issue it item its java job jobs just kafka key keys king label large
    last latest length level lib library like line link linux little load local localhost location lock log logged login
    logs long low mac machine macos mail main maintainer maintainers make manager many map mark master match max may
    member memory message method min minio mirror mode model module more most must my name named namespace native need
    needed needs net network next nightly nodes noreply normal note nothing now number of old once one only open
    operator option options or org origin other our out output over owner package packages page parameter parent pass
    passed passphrase passwd password passwords path pattern pending people permission person pipeline platform please
    plugin policy pool port prefix primary private process prod production profile program project projects property
    provided provider proxy publish pull push query queue range ray record red registry remote replica repo report
    repository request requests requires reset resource resources response result retry review role rule run running
    runtime same sample save schema scope script search second secret secrets security see select send server servers
    services session settings setup shell short should sign since site size skip skipped skipping slave small so socket
    software some source space specified src ssh stable stack stage staging standard start started state static status
    step stop storage store stored stream success successful successfully such support sure target task team temp
    template than that the their them then there these they thread time timeout tmp to tokens too tool tools total
    trace try two type unable under unit until up update updated upload upstream url usage use used using value values
    variable version via view virtual volume want warning was we web were what when where which while white who will
    windows with without word work workers workflow working workspace would wrong young your yours
    jar war pom http1 anyone cargo clang cmake everyone gcc git javac npm pip rustc timer scm dead pid rpm
    autoconf automake cron
    123456 12345678 123456789 1234567890 password1 password123 test123 admin123 qwerty
""")

# Strict redaction leaves these and their subdomains: public registries, forges and projects.
PUBLIC_HOSTS = _words("""
    localhost github.com githubusercontent.com gitlab.com bitbucket.org python.org pypa.io
    piwheels.org nodejs.org maven.org apache.org gradle.org
    sonatype.org crates.io rust-lang.org golang.org go.dev rubygems.org nuget.org packagist.org cpan.org docker.io
    docker.com ghcr.io quay.io gcr.io ubuntu.com launchpad.net alpinelinux.org fedoraproject.org centos.org
    opensuse.org archlinux.org gnu.org kernel.org llvm.org cmake.org w3.org microsoft.com aka.ms travis-ci.org
    travis-ci.com
""")
