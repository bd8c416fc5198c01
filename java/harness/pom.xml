<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>io.ullage</groupId>
    <artifactId>ullage</artifactId>
    <version>0.1.0</version>
    <relativePath>../../pom.xml</relativePath>
  </parent>
  <artifactId>ullage-harness</artifactId>

  <dependencies>
    <dependency>
      <groupId>io.ullage</groupId>
      <artifactId>ullage-cli</artifactId>
      <version>${project.version}</version>
    </dependency>
    <dependency>
      <groupId>com.google.guava</groupId>
      <artifactId>guava</artifactId>
    </dependency>
    <dependency>
      <groupId>com.tngtech.archunit</groupId>
      <artifactId>archunit</artifactId>
      <version>1.5.1</version>
      <scope>test</scope>
    </dependency>
  </dependencies>

  <build>
    <plugins>
      <plugin>
        <artifactId>maven-surefire-plugin</artifactId>
        <configuration>
          <!-- These are the slowest unit tests, and they run when every other module has finished. -->
          <forkCount>2</forkCount>
        </configuration>
      </plugin>
      <plugin>
        <artifactId>maven-failsafe-plugin</artifactId>
        <version>3.6.1</version>
        <configuration>
          <argLine>${test.jvm} -XX:TieredStopAtLevel=1 -XX:+UseSerialGC</argLine>
          <!-- Most of these tests wait on real programs, and each has cgroups of its own. -->
          <forkCount>2</forkCount>
          <!-- They share the kernel with whatever else runs. scripts/test names each that needed its second try. -->
          <rerunFailingTestsCount>1</rerunFailingTestsCount>
        </configuration>
        <executions>
          <execution>
            <goals>
              <goal>integration-test</goal>
              <goal>verify</goal>
            </goals>
          </execution>
        </executions>
      </plugin>
    </plugins>
  </build>
</project>
