/* PerfwardCases.java: the hook for JUnit 5, which harness/junit.c compiles and puts on the class path. It is
 * never part of the run that gives a suite's result, and so is free to run each test twice.
 *
 * The first pass is not counted. It loads, initialises and links all that the tests use, so that in the second
 * no case pays for being the first to use something. A listener names each case by the control protocol, and
 * an extension counts around the test method. Other engines than Jupiter have no such place, so the listener
 * counts their tests from start to end. */
import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.io.IOException;
import java.lang.reflect.Method;
import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.TestMethodOrder;
import org.junit.jupiter.api.extension.DynamicTestInvocationContext;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.InvocationInterceptor;
import org.junit.jupiter.api.extension.ReflectiveInvocationContext;
import org.junit.platform.commons.support.AnnotationSupport;
import org.junit.platform.engine.TestExecutionResult;
import org.junit.platform.engine.UniqueId;
import org.junit.platform.engine.discovery.DiscoverySelectors;
import org.junit.platform.engine.support.descriptor.MethodSource;
import org.junit.platform.launcher.TestExecutionListener;
import org.junit.platform.launcher.TestIdentifier;
import org.junit.platform.launcher.TestPlan;
import org.junit.platform.launcher.core.LauncherConfig;
import org.junit.platform.launcher.core.LauncherDiscoveryRequestBuilder;
import org.junit.platform.launcher.core.LauncherFactory;

public final class PerfwardCases implements TestExecutionListener {
    private static final long GARBAGE_MAX_BYTES = 64 << 20;
    private static final Channel channel = new Channel();

    /* The listener of the outermost launcher. A test may start another. */
    private static PerfwardCases owner;

    private final Map<String, String> names = new HashMap<>();
    private final Set<String> takenNames = new HashSet<>();
    private final Set<String> awaited = new LinkedHashSet<>();
    private TestPlan plan;
    private boolean isFirstPass;
    private long bytesAfterCollection;

    /* The id of the test that is running, and whether its case is wanted. */
    private volatile String current;
    private volatile boolean isWanted;

    @Override
    public void testPlanExecutionStarted(TestPlan started) {
        if (owner == null) {
            owner = this;
            channel.say("case");
            runFirstPass(started);
        }
        plan = started;
    }

    /* This runs under the launcher's own class loader, so both passes have the same classes. */
    private void runFirstPass(TestPlan tests) {
        LauncherDiscoveryRequestBuilder request = LauncherDiscoveryRequestBuilder.request();
        for (TestIdentifier engine : tests.getRoots())
            for (TestIdentifier test : tests.getDescendants(engine))
                if (tests.getChildren(test).isEmpty())
                    request.selectors(DiscoverySelectors.selectUniqueId(test.getUniqueId()));
        request.parentConfigurationParameters(tests.getConfigurationParameters());

        LauncherConfig alone = LauncherConfig.builder()
            .enableTestExecutionListenerAutoRegistration(false)
            .enableLauncherSessionListenerAutoRegistration(false)
            .build();
        isFirstPass = true;
        try {
            LauncherFactory.create(alone).execute(request.build(), this);
        } finally {
            isFirstPass = false;
        }
    }

    @Override
    public void executionStarted(TestIdentifier test) {
        if (owner != this || !test.isTest())
            return;
        current = test.getUniqueId();
        isWanted = choose(names.computeIfAbsent(current, id -> uniqueName(test)));
        if (isFirstPass)
            channel.say("case");
        if (!current.contains("[engine:junit-jupiter]"))
            beginCounting();
    }

    @Override
    public void executionFinished(TestIdentifier test, TestExecutionResult result) {
        if (owner != this || !test.isTest())
            return;
        channel.say("disable");
        current = null;

        TestExecutionResult.Status status = result.getStatus();
        boolean isAborted = status == TestExecutionResult.Status.ABORTED;
        if (isFirstPass && !isAborted)
            awaited.add(names.get(test.getUniqueId()));
        if (!isFirstPass && status == TestExecutionResult.Status.SUCCESSFUL) {
            awaited.remove(names.get(test.getUniqueId()));
            channel.say("passed");
        } else {
            channel.say(isAborted ? "skipped" : "failed");
        }
        channel.say("case");
    }

    /* A case must not vanish because its set-up cannot be done twice. */
    @Override
    public void testPlanExecutionFinished(TestPlan finished) {
        if (owner != this || isFirstPass)
            return;
        for (String name : awaited)
            if (choose(name))
                for (String line : new String[] {"enable", "disable", "failed", "case"})
                    channel.say(line);
    }

    private static boolean choose(String name) {
        return channel.say("case " + name.replace("\\", "\\\\").replace("\n", "\\n").replace("\0", "\\\\0"));
    }

    private String uniqueName(TestIdentifier test) {
        String name = nameOf(test);
        String unique = name;
        for (int number = 2; !takenNames.add(unique); number++)
            unique = name + " #" + number;
        return unique;
    }

    /* Display names are not used, since they often show an argument's address or a date. */
    private String nameOf(TestIdentifier test) {
        UniqueId id = UniqueId.parse(test.getUniqueId());
        String last = id.getLastSegment().getValue();
        Object source = test.getSource().orElse(null);

        if (last.matches("#[0-9]+") && plan.getParent(test).isPresent())
            return nameOf(plan.getParent(test).get()) + "[" + last.substring(1) + "]";
        if (!(source instanceof MethodSource))
            return test.getLegacyReportingName();
        return ((MethodSource) source).getClassName() + "." + test.getLegacyReportingName().replace("()", "");
    }

    /* A case starts with room to allocate, so that it does not collect the garbage of those before it. */
    private void beginCounting() {
        Runtime runtime = Runtime.getRuntime();
        if (runtime.totalMemory() - runtime.freeMemory() > bytesAfterCollection + GARBAGE_MAX_BYTES) {
            System.gc();
            bytesAfterCollection = runtime.totalMemory() - runtime.freeMemory();
            try {
                Thread.sleep(50); /* for the threads that clear references */
            } catch (InterruptedException interruption) {
                Thread.currentThread().interrupt();
            }
        }
        channel.say("enable");
    }

    public static final class Extension implements InvocationInterceptor {
        @Override
        public void interceptTestMethod(Invocation<Void> body, ReflectiveInvocationContext<Method> method,
                ExtensionContext context) throws Throwable {
            count(body, context);
        }

        @Override
        public void interceptTestTemplateMethod(Invocation<Void> body, ReflectiveInvocationContext<Method> method,
                ExtensionContext context) throws Throwable {
            count(body, context);
        }

        @Override
        public void interceptDynamicTest(Invocation<Void> body,
                DynamicTestInvocationContext test, ExtensionContext context)
                throws Throwable {
            count(body, context);
        }

        private static void count(Invocation<Void> body, ExtensionContext context) throws Throwable {
            if (owner == null || !context.getUniqueId().equals(owner.current)) {
                body.proceed();
            } else if (!owner.isWanted && !isOrdered(context)) {
                body.skip();
            } else {
                owner.beginCounting();
                try {
                    body.proceed();
                } finally {
                    channel.say("disable");
                }
            }
        }

        /* Such tests build on each other. */
        private static boolean isOrdered(ExtensionContext context) {
            return AnnotationSupport.isAnnotated(context.getTestClass(), TestMethodOrder.class);
        }
    }

    /* The two pipes. If nobody listens, every case is wanted. */
    private static final class Channel {
        private final byte[] answer = new byte[5];
        private FileOutputStream control;
        private FileInputStream ack;

        Channel() {
            try {
                control = new FileOutputStream(System.getProperty("perfward.ctl", ""), true);
                ack = new FileInputStream(System.getProperty("perfward.ack", ""));
            } catch (IOException nobodyListens) {
                ack = null;
            }
        }

        /* Returns false if the answer is "nak". */
        boolean say(String line) {
            if (ack == null)
                return true;
            try {
                control.write(line.concat("\n").getBytes(StandardCharsets.UTF_8));
                return ack.read(answer) <= 0 || answer[0] != 'n';
            } catch (IOException nobodyListens) {
                return true;
            }
        }
    }
}
